"""The base classes of models that read text, and so have a tokenizer and a vocabulary."""

from typing import Any

from nextword.core.arrays import Array, Floats
from nextword.storage.model import Model
from nextword.storage.modelfile import StoredModel
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import SPECIAL_TOKENS, Vocabulary


class TextModel(Model):
    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self.tokenizer = tokenizer
        self.vocabulary = vocabulary

    def _text_info(self) -> dict[str, Any]:
        rules = {"tokenizer_rules": self.tokenizer.rules} if self.tokenizer.depends_on_rules else {}
        return {"vocabulary": len(self.vocabulary), **self.tokenizer.settings(), **rules}

    def _stored(self, settings: dict[str, Any], arrays: dict[str, Array]) -> StoredModel:
        """Combine a subclass's settings and arrays with the tokenizer and the vocabulary."""
        return StoredModel(
            self.kind,
            {"text": {**self.tokenizer.settings(), "rules": self.tokenizer.rules}, **settings},
            {"vocabulary": self.vocabulary.to_array(), **self.tokenizer.arrays(), **arrays},
        )

    @staticmethod
    def _stored_vocabulary(stored: StoredModel) -> Vocabulary:
        vocabulary = Vocabulary.from_array(stored.arrays["vocabulary"])
        if not vocabulary.tokens.data.startswith(Tokens.of(SPECIAL_TOKENS).data):
            raise ValueError("the vocabulary lacks its special tokens")
        return vocabulary


class EmbeddingModel(TextModel):
    """A model with a vector for each token. Other families use word vectors through this class."""

    noun = "word vectors"
    vectors: Floats
