"""A vocabulary of single bytes with any markers, so that every family's format can be run without its model."""

from structgen.backends.markers import any_of
from structgen.backends.tokenizer import AddedToken, TokenList
from structgen.backends.vocabulary import Vocabulary


class ByteTokenizer:
    def __init__(self, control, user_defined, adds_bos):
        self.control, self.adds_bos = ["<s>", "</s>", *control], adds_bos
        self.ids = {text: 256 + index for index, text in enumerate([*self.control, *user_defined])}
        self.pattern = any_of(self.ids)

    def tokens(self):
        pieces = [bytes([byte]) for byte in range(256)] + [text.encode() for text in self.ids]
        added = [AddedToken(token, text in self.control) for text, token in self.ids.items()]
        return TokenList(pieces, added, [257], 256, 257, self.adds_bos)

    def split(self, text):
        parts = enumerate(self.pattern.split(text))
        return [token for index, part in parts for token in ([self.ids[part]] if index % 2 else part.encode())]


def byte_vocabulary(control=(), user_defined=(), adds_bos=False):
    return Vocabulary(ByteTokenizer(control, user_defined, adds_bos))
