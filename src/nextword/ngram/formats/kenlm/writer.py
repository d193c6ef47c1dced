"""Writing a model as a KenLM file: as probing tables or, if it is quantised, as a trie."""

from pathlib import Path

from nextword.core.errors import UnwritableError
from nextword.core.progress import log
from nextword.ngram.formats.kenlm.probing_writer import probing_chunks
from nextword.ngram.formats.kenlm.trie_writer import trie_chunks
from nextword.ngram.formats.spelling import with_spaces_named
from nextword.ngram.model import NgramModel
from nextword.ngram.options import require_backoff_rule
from nextword.storage import outputs
from nextword.text.tokenizers.registry import import_advice

_USUAL_MAX_ORDER = 6


def write_kenlm(model: NgramModel, path: Path, threads: int | None) -> None:
    require_backoff_rule(model.miss_rule, "written for KenLM")
    if model.order < 2:
        raise UnwritableError("A KenLM file needs an order of 2 or more. Write .nw or .arpa.")
    vocabulary = with_spaces_named(model.vocabulary, model.tokenizer)
    vocabulary.refuse_white_space("A KenLM file")
    chunks_of = trie_chunks if model.trie.bits else probing_chunks
    outputs.write(path, chunks_of(model.trie, vocabulary.tokens, threads))
    if model.order > _USUAL_MAX_ORDER:
        log.warning(
            f"KenLM opens this file only if it is compiled with KENLM_MAX_ORDER={model.order}."
        )
    log.info(f"A KenLM file does not store its tokenizer. {import_advice(model.tokenizer)}")
