"""Names for the white space characters, which separate an ARPA file's fields."""

from nextword.text.tokenizers.base import CharacterTokenizer, Tokenizer
from nextword.text.vocabulary import Vocabulary

_NAMES = {" ": "<space>", "\t": "<tab>", "\v": "<vertical-tab>", "\f": "<form-feed>"}


def with_spaces_named(vocabulary: Vocabulary, tokenizer: Tokenizer) -> Vocabulary:
    return vocabulary.renamed(_NAMES) if isinstance(tokenizer, CharacterTokenizer) else vocabulary


def with_spaces_restored(vocabulary: Vocabulary, tokenizer: Tokenizer) -> Vocabulary:
    if not isinstance(tokenizer, CharacterTokenizer):
        return vocabulary
    spaces = {name: space for space, name in _NAMES.items() if space not in vocabulary}
    return vocabulary.renamed(spaces)
