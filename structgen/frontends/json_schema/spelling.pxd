cpdef spelt(str value, bint generation)
