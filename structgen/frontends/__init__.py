"""Front ends: each lowers one kind of source to the IR."""
