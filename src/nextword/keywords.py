"""The keywords of the public functions, for editors and type checkers.

`make keywords` generates this file from the options classes. Edit those classes, not this file.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypedDict

from nextword.storage.files import PathLike
from nextword.storage.model import Model

# fmt: off

class BeamKeywords(TypedDict, total=False):
    beam: int | None
    length_penalty: float
    max_tokens: int | None

class CorrectKeywords(TypedDict, total=False):
    caution: float
    real_words: bool

class DrawKeywords(TypedDict, total=False):
    temperature: float
    top_k: int | None
    top_p: float
    seed: int | None

class TokenizerKeywords(TypedDict, total=False):
    tokenizer: Literal["words", "whitespace", "chars", "subword"] | PathLike | None
    normalize: Literal["ccnet", "datatrove"] | None
    lowercase: bool
    tokenizer_rules: int | None

class DecodeKeywords(TypedDict, total=False):
    threads: int | None
    weight: float
    length_bonus: float
    unknown_cost: float
    letter_cost: float
    hotwords: Iterable[str] | PathLike | None
    hotword_bonus: float
    beam: int
    beam_margin: float
    label_margin: float
    blank: int | None

class PruneKeywords(TypedDict, total=False):
    threads: int | None
    threshold: float | None
    size: int | None

class SamplingKeywords(DrawKeywords, total=False):
    max_tokens: int
    allow_unknown: bool

class TableKeywords(TypedDict, total=False):
    encoding: str
    format: Literal["text", "csv", "tsv", "jsonl", "json", "parquet"] | None
    delimiter: str | None
    header: bool | None
    skip_errors: bool

class OpenKeywords(TokenizerKeywords, total=False):
    device: str | None

class QuestionKeywords(TableKeywords, total=False):
    restrict_vocab: int

class SearchKeywords(DrawKeywords, BeamKeywords, total=False):
    sample: bool
    glossary: Mapping[str, str] | PathLike | None

class LabelledKeywords(TableKeywords, total=False):
    threads: int | None
    columns: Sequence[str | int] | None

class ReadKeywords(TableKeywords, total=False):
    threads: int | None
    field: str | None

class ServeKeywords(OpenKeywords, total=False):
    port: int
    host: str
    token: str | None

class ClassifierKeywords(LabelledKeywords, total=False):
    tokenizer: Literal["words", "whitespace", "chars", "subword"]
    lowercase: bool
    order: int | None

class PairKeywords(ReadKeywords, total=False):
    columns: Sequence[str | int] | None

class RescoreKeywords(TableKeywords, total=False):
    acoustic_scale: float
    threads: int | None
    weight: float | None
    length_bonus: float | None
    spelling_weight: float | None

class CorpusKeywords(ReadKeywords, TokenizerKeywords, total=False):
    unit: Literal["line", "paragraph", "sentence", "document"]
    min_count: int | None
    max_vocab: int | None
    vocab: Iterable[str] | PathLike | None
    subwords: int | None
    seed: int

class FilterKeywords(ReadKeywords, total=False):
    scratch: PathLike | None
    percentile: float | None
    buckets: Sequence[float] | None
    by: Literal["quality", "perplexity"] | None
    min_quality: float | None
    max_perplexity: float | None
    max_difference: float | None
    annotate: bool

class LoadKeywords(OpenKeywords, total=False):
    encoding: str
    threads: int | None
    words: PathLike | None
    keep_first: bool
    escape_bytes: bool

class CountKeywords(CorpusKeywords, total=False):
    order: int

class PhraseKeywords(CorpusKeywords, total=False):
    phrases: bool
    phrase_threshold: float
    phrase_min_count: int

class CompareKeywords(ReadKeywords, OpenKeywords, total=False):
    pass

class MixKeywords(ReadKeywords, OpenKeywords, total=False):
    merge: bool

class TrainerKeywords(CorpusKeywords, total=False):
    device: str | None
    time: str | float | None
    epochs: int | None
    batch: int | None
    optimizer: Literal["adamw", "sgd"]
    rate: float | None
    weight_decay: float | None
    dropout: float | None
    clip: float
    init: Model | PathLike | None

class TranslateKeywords(SearchKeywords, ReadKeywords, total=False):
    pass

class VectorKeywords(PhraseKeywords, total=False):
    method: Literal["skipgram", "cbow"] | None
    loss: Literal["negative", "hierarchical", "softmax"] | None
    dim: int | None
    char_ngrams: Sequence[int] | None
    window: int | None
    negative: int | None
    sample: float | None
    epochs: int | None
    rate: float | None
    init: Model | PathLike | None

class NeuralKeywords(TrainerKeywords, total=False):
    valid: PathLike | None
    hidden: int | None
    embedding: int | None
    layers: int | None
    residual: bool | None
    tied: bool | None
    activation: Literal["tanh", "sigmoid", "relu"] | None
    steps: int | None
    softmax: Literal["sampled", "exact"]
    vectors: Model | PathLike | None

class NgramKeywords(CountKeywords, total=False):
    scratch: PathLike | None
    smoothing: Literal["kneser-ney", "witten-bell", "katz", "absolute", "additive", "stupid-backoff", "none"]
    delta: float | None
    discount: float | None
    prune: Sequence[int]
    memory: str | float | None

class TreeKeywords(TrainerKeywords, total=False):
    valid: PathLike | None
    cell: Literal["lstm", "plain"] | None
    hidden: int | None
    vectors: Model | PathLike | None

class EvaluateKeywords(SearchKeywords, PairKeywords, total=False):
    lowercase: bool

class RnnKeywords(NeuralKeywords, total=False):
    cell: Literal["lstm", "gru", "vanilla"] | None
    attention: bool | None

class Seq2seqKeywords(PairKeywords, TokenizerKeywords, total=False):
    device: str | None
    min_count: int | None
    max_vocab: int | None
    vocab: Iterable[str] | PathLike | None
    subwords: int | None
    seed: int
    time: str | float | None
    epochs: int | None
    batch: int | None
    optimizer: Literal["adamw", "sgd"]
    rate: float | None
    weight_decay: float | None
    dropout: float | None
    clip: float
    init: Model | PathLike | None
    swap: bool
    max_length: int
    cell: Literal["lstm", "gru"] | None
    hidden: int | None
    layers: int | None
    encoder_layers: int | None
    attention: bool | None
    bidirectional: bool | None
    residual: bool | None
    label_smoothing: float

class WindowKeywords(NeuralKeywords, total=False):
    window: int | None
