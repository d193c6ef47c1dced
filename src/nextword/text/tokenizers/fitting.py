"""Setting up the tokenizer for a new corpus."""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from nextword.cluster.scratch import scratch_in
from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.records.options import ReadOptions
from nextword.records.sentences import has_several_sentences_a_line
from nextword.records.source import Block, Source
from nextword.storage import files
from nextword.text.options import CorpusOptions
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.registry import chosen_tokenizer
from nextword.text.tokenizers.spacing.sample import LineSample
from nextword.text.tokenizers.subword import SubwordTokenizer
from nextword.text.tokenizers.words import WordTokenizer


def new_tokenizer(
    source: Source, options: CorpusOptions, stack: contextlib.ExitStack, folder: Path | None
) -> tuple[Tokenizer, Iterator[Block]]:
    """The tokenizer, and the corpus's blocks, which can be read as long as `stack` is open."""
    tokenizer = chosen_tokenizer(options, options.default_tokenizer, options.unit)
    blocks = source.sentences(tokenizer.unit, tokenizer.keeps_blank_lines)
    first = next(blocks, Block(""))
    if first.is_token_lists:
        if options.tokenizer not in (None, Tokenizer.name):
            raise NextwordError(
                f"Token lists are already tokenised, so tokenizer={options.tokenizer!r} cannot "
                "apply. Leave it out, or give each line as a string."
            )
        tokenizer = chosen_tokenizer(options, Tokenizer.name, options.unit)
    elif options.may_be_wrapped and not tokenizer.is_character_level:
        _advise_on_unit(first.text, options)
    if isinstance(tokenizer, SubwordTokenizer) and not tokenizer.model:
        spool = stack.enter_context(scratch_in(folder)).folder / "corpus.txt"
        return _fit_subwords(tokenizer, chain([first], blocks), spool, options)
    return tokenizer, chain([first], blocks)


def spacing_sample(tokenizer: Tokenizer, options: CorpusOptions) -> LineSample | None:
    """An empty sample of the corpus's lines, if the tokenizer is to learn their spacing."""
    return LineSample() if options.learns_spacing and isinstance(tokenizer, WordTokenizer) else None


def with_spacing(tokenizer: Tokenizer, sample: LineSample | None, tokens: int) -> Tokenizer:
    """Learn spacing from the sample, if any, of a corpus that has this many tokens."""
    if sample and isinstance(tokenizer, WordTokenizer):
        return tokenizer.spaced_like(sample.for_corpus(tokens))
    return tokenizer


def with_spacing_of(tokenizer: Tokenizer, texts: list[str]) -> Tokenizer:
    """Learn the spacing of texts that are in memory, if the tokenizer needs any."""
    if not isinstance(tokenizer, WordTokenizer):
        return tokenizer
    sample = LineSample()
    for block in Source(None, texts, ReadOptions()).sentences("line", keep_blank=False):
        sample.add(sample.candidates(block.text, tokenizer.prepare(block.text)))
    return tokenizer.spaced_like(list(sample.lines().values()))


def _fit_subwords(
    tokenizer: SubwordTokenizer, blocks: Iterable[Block], spool: Path, options: CorpusOptions
) -> tuple[SubwordTokenizer, Iterator[Block]]:
    """Learn the pieces. This needs a second pass, even over a pipe, so the text goes to a file."""

    def spooled() -> Iterator[str]:
        with spool.open(encoding="utf-8", newline="\n") as file:
            while lines := file.readlines(1 << 18):
                yield "".join(lines)

    with (
        files.using_scratch(spool.parent),
        spool.open("w", encoding="utf-8", errors="replace", newline="\n") as file,
    ):
        size = sum(file.write(block.text) for block in blocks if block.text.strip())
    if size:
        log.info("Learning subword pieces")
        tokenizer = tokenizer.trained(spooled(), size, options)
    return tokenizer, map(Block, spooled())


def _advise_on_unit(text: str, options: CorpusOptions) -> None:
    if _looks_wrapped(text):
        log.warning(
            "This text looks hard-wrapped, and each line counts as a sentence. --unit paragraph "
            "joins the lines up to a blank one, and --unit sentence also cuts them into sentences."
        )
    elif options.models_sentence_ends and has_several_sentences_a_line(text):
        log.warning(
            "These lines hold several sentences, so the model will score and generate whole "
            "paragraphs. --unit sentence cuts them into sentences."
        )


def _looks_wrapped(text: str) -> bool:
    """Whether most lines stop just short of one margin, in mid-sentence."""
    lines = [line.rstrip() for line in text[:50_000].split("\n") if line.strip()]
    if len(lines) < 20:
        return False
    margin = sorted(map(len, lines))[len(lines) * 9 // 10]
    broken = sum(margin - 12 <= len(line) <= margin + 4 and line[-1] not in ".!?" for line in lines)
    return 55 <= margin <= 120 and broken > len(lines) / 2
