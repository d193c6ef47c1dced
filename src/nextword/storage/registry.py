"""Every kind of model, and every file format. A new one is added here and nowhere else.

Code is named as `module:attribute` and imported on first use. So opening one kind of model does
not load the libraries that the others need.
"""

from collections.abc import Callable
from typing import NamedTuple

from nextword.storage import signatures as sig

Signature = Callable[[bytes], bool]
Hint = Callable[[bytes, str], bool]


class Training(NamedTuple):
    """The command `nextword train KIND CORPUS`, for a kind that trains with checkpoints."""

    function: str
    options: str
    summary: str
    uses_torch: bool = True


class Kind(NamedTuple):
    model: str  # This names the subclass of `Model`.
    evaluation: str = "records.options:ReadOptions"
    """The options that `nextword eval` offers as flags, and passes to the model's `evaluate`."""
    training: Training | None = None


KINDS = {
    "ngram": Kind("ngram.model:NgramModel"),
    "mixture": Kind("lm.mixture:Mixture"),
    "vectors": Kind(
        "vectors.model:WordVectors",
        "vectors.options:QuestionOptions",
        Training(
            "vectors.train.run:train_vectors",
            "vectors.options:VectorOptions",
            "Train word vectors with word2vec, and write them as .nw, .vec, .bin or .glove.",
            uses_torch=False,
        ),
    ),
    "window": Kind(
        "neural.lm.window:WindowModel",
        training=Training(
            "neural.lm.api:train_window",
            "neural.lm.options:WindowOptions",
            "Train a fixed-window neural language model.",
        ),
    ),
    "rnn": Kind(
        "neural.lm.recurrent:RecurrentModel",
        training=Training(
            "neural.lm.api:train_rnn",
            "neural.lm.options:RnnOptions",
            "Train an LSTM, GRU or vanilla RNN language model.",
        ),
    ),
    "seq2seq": Kind("neural.seq2seq.model:Translator", "neural.seq2seq.options:BleuOptions"),
    "tree": Kind(
        "neural.tree.model:TreeModel",
        "records.options:ReadOptions",
        Training(
            "neural.tree.api:train_tree",
            "neural.tree.options:TreeOptions",
            "Train a recursive network on bracketed trees, as for sentiment.",
        ),
    ),
    "wordnet": Kind("vectors.wordnet:WordNet", "vectors.options:QuestionOptions"),
    "pretrained": Kind("neural.pretrained.model:PretrainedModel"),
    "classifier": Kind("tasks.classify.model:Classifier", "records.options:LabelledOptions"),
}


class Format(NamedTuple):
    name: str
    description: str
    matches: Signature
    problem: str
    """The message for a file that has this signature or this suffix, but cannot be read."""
    suffixes: tuple[str, ...] = ()
    kind: str | None = None
    reader: str | None = None  # It is called with the path, this format and the `LoadOptions`.
    writer: str | None = None  # It is called with the model, the path and the number of threads.
    may_match: Hint = lambda head, suffix: False
    prefix: str | None = None  # A model of this format is named by this, and is not one file.


def _vectors(name: str, noun: str, suffix: str, matches: Signature, may_match: Hint) -> Format:
    problem = (
        "should have, on line 1, the numbers of words and dimensions, or a word and its vector. "
        "Fix that line; if the file is UTF-16, save it as UTF-8."
    )
    code = "vectors.formats.reader:read_vectors", "vectors.formats.writer:write_vectors"
    return Format(name, f"a {noun} file", matches, problem, (suffix,), "vectors", *code, may_match)


OWN_FORMAT = Format(
    "nextword",
    "a nextword model",
    sig.is_nextword,
    "is damaged: it does not start as a nextword model does. Copy or train it again.",
    (".nw",),
    reader="loading.load:read_own_format",
)
FORMATS = [  # A file has the first format that matches it.
    OWN_FORMAT,
    Format(
        "KenLM",
        "a KenLM binary model",
        sig.is_kenlm,
        "is damaged: it does not start as a KenLM binary does. Get a whole copy.",
        (".klm", ".binary"),
        "ngram",
        "ngram.formats.kenlm.reader:read_kenlm",
        "ngram.formats.kenlm.writer:write_kenlm",
    ),
    Format(
        "fastText",
        "a fastText binary model",
        sig.is_fasttext,
        "is damaged: it does not start as a fastText binary does. Get a whole copy.",
        reader="vectors.formats.fasttext:read_fasttext",
    ),
    Format(
        "IRSTLM",
        "an IRSTLM model",
        sig.is_irstlm,
        "is in one of IRSTLM's own formats (iARPA, qARPA or binary), whose values are not those of "
        "an ARPA file. Convert it with IRSTLM: compile-lm --text=yes MODEL model.arpa. "
        "For a quantised model, use the file that quantize-lm was given.",
    ),
    Format(
        "ARPA",
        "an ARPA model",
        sig.is_arpa,
        "lacks an ARPA header: \\data\\, lines such as 'ngram 1=COUNT', then \\1-grams:. "
        "Restore the header; if the file is UTF-16, save it as UTF-8.",
        (".arpa",),
        "ngram",
        "ngram.formats.arpa.reader:read_arpa",
        "ngram.formats.arpa.writer:write_arpa",
        sig.may_be_arpa,
    ),
    _vectors("word2vec", "word2vec text", ".vec", sig.is_word2vec, sig.may_be_word2vec),
    _vectors(
        "word2vec_binary", "word2vec binary", ".bin", sig.is_binary_vec, sig.may_be_binary_vec
    ),
    _vectors("glove", "GloVe", ".glove", sig.is_glove, sig.may_be_glove),
]


_NAMED = [
    Format("WordNet", "", bool, "", reader="vectors.wordnet:open_wordnet", prefix="wordnet:"),
    Format(
        "pretrained", "", bool, "", reader="neural.pretrained.model:open_pretrained", prefix="hf:"
    ),
]


def identify_name(name: str) -> Format | None:
    """The format of a model that is not a file, such as hf:openai-community/gpt2."""
    return next((each for each in _NAMED if f"{name}:".startswith(each.prefix or "")), None)


def identify(head: bytes) -> Format | None:
    """The format of a file that is clearly a model, and so must not be read as text."""
    return next((each for each in FORMATS if each.matches(head)), None)


def identify_model(head: bytes, suffix: str) -> Format | None:
    """The format of a file that the user has given as a model."""
    return identify(head) or next((each for each in FORMATS if each.may_match(head, suffix)), None)


def writers_for(kind: str) -> dict[str, str]:
    """The writers of other tools' formats that can hold this kind of model, by suffix."""
    fitting = (each for each in FORMATS if each.kind == kind)
    return {suffix: each.writer for each in fitting if each.writer for suffix in each.suffixes}
