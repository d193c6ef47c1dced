"""KenLM's `lmplz`: its flags, its streams, and its rules for lines and words."""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import NoReturn

from nextword.core import memory
from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.ngram.estimate.discounts import DEFAULT_DISCOUNTS
from nextword.ngram.estimate.memory_budget import least_memory, writing_threads
from nextword.ngram.estimate.smoothing import LmplzSettings
from nextword.ngram.estimate.train import estimate
from nextword.ngram.formats.arpa.writer import arpa_text
from nextword.ngram.formats.spelling import split_fields
from nextword.ngram.model import NgramModel
from nextword.ngram.options import NgramOptions
from nextword.records.decoding import read_text
from nextword.records.options import Unit
from nextword.records.source import Block, Source
from nextword.storage import files, outputs
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import Vocabulary

_SIZE = re.compile(r"(\d+\.?\d*)([%bKMGTPEZY]?)", re.IGNORECASE)
_SYMBOL = re.compile(r"<(?<![^ \t\r\n]<)(?:/?s|unk)>(?![^ \t\r\n])")
_MAY_BE_EMPTY = "--limit_vocab_file", "-T", "--temp_prefix"
_TAKE_LISTS = "--prune", "--discount_fallback"
_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


def run(arguments: Sequence[str]) -> None:
    given = _parser().parse_args(list(_for_argparse(arguments)))
    interpolates = given.interpolate_unigrams in _YES
    if given.vocab_pad and not interpolates:
        raise NextwordError("--vocab_pad needs interpolated unigrams. Leave out one of the flags.")
    options = NgramOptions(order=given.order, prune=given.prune, encoding=given.encoding)
    options = replace(
        options, memory=_memory(given.memory, options), scratch=_folder(given.temp_prefix)
    )
    fallback = _fallback(given.discount_fallback or DEFAULT_DISCOUNTS)
    listed = [Path(given.limit_vocab_file)] if given.limit_vocab_file else []
    is_standard = str(given.arpa) in ("-", "/dev/stdout")
    is_stream = is_standard or files.is_streamed(given.arpa)
    if not is_stream:
        outputs.check_output(given.arpa, [given.text, *listed])
    allowed = _word_list(listed[0], given.encoding) if listed else None
    source = _Lines(given.text, given.skip_symbols, options)
    settings = LmplzSettings(allowed, fallback, interpolates, given.vocab_pad)
    model = estimate(source, options, _LmplzTokenizer(), settings)
    text = arpa_text(model, writing_threads(options, len(model.vocabulary)))
    if given.verbose_header:
        text = chain([_verbose_header(given.text, model)], text)
    if is_stream:
        with nullcontext(sys.stdout.buffer) if is_standard else given.arpa.open("wb") as stream:
            stream.writelines(text)
    else:
        outputs.write(given.arpa, text)


def _for_argparse(arguments: Sequence[str]) -> Iterator[str]:
    """Rewrite the forms that lmplz takes and argparse does not."""
    for before, argument in pairwise(["", *arguments]):
        name, _, value = argument.partition("=")
        if value and len(name) > 2 and any(flag.startswith(name) for flag in _TAKE_LISTS):
            yield from (name, value)  # More values may follow, as in --prune=0 0 1.
        elif argument or before in _MAY_BE_EMPTY:  # NeMo passes "" for a flag that it leaves out.
            yield argument


def _verbose_header(text: Path, model: NgramModel) -> bytes:
    name = "stdin" if text == files.STANDARD_INPUT else " ".join(str(text.resolve()).splitlines())
    words = model.history["corpus"]["tokens"] - model.history["corpus"]["sentences"]
    header = f"# Input file: {name}\n# Token count: {words}\n# Smoothing: Modified Kneser-Ney\n"
    return header.encode(errors="replace")


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = message.replace("unrecognized arguments", "these arguments are not supported")
        raise NextwordError(f"lmplz: {message}. See: nextword lmplz --help")


def _parser() -> _ArgumentParser:
    parser = _ArgumentParser(
        "nextword lmplz", description="Train as KenLM's lmplz does, and write ARPA."
    )
    add = parser.add_argument
    add("-o", "--order", type=int, required=True, help="the length of the longest n-gram")
    add("--text", type=Path, default=files.STANDARD_INPUT, help="default: standard input")
    add("--arpa", type=Path, default=Path("-"), help="default: standard output")
    add("--prune", type=int, nargs="+", action="extend", default=[], help="highest counts to drop")
    add("--limit_vocab_file", help="prune the n-grams with a word that this file does not list")
    add("--skip_symbols", action="store_true", help="treat <s>, </s> and <unk> as white space")
    add("--discount_fallback", type=float, nargs="*", help="for small corpora; default: 0.5 1 1.5")
    add(
        "--interpolate_unigrams",
        nargs="?",
        type=str.lower,
        choices=_YES + _NO,
        const="1",
        default="1",
        metavar="0|1",
        help="with 0, <unk> gets all that is discounted from the unigrams, as in SRILM",
    )
    add("--vocab_pad", type=int, default=0, help="smooth as if there were at least this many words")
    add("--verbose_header", action="store_true", help="start with comments on the input")
    add("-S", "--memory", type=_size, help="the most memory to use, such as 4G or 80%%")
    add("-T", "--temp_prefix", help="where scratch files go, if they are needed")
    for flag in ("--vocab_estimate", "--block_count"):
        add(flag, type=int, help="accepted, and not needed")
    for flag in ("--minimum_block", "--sort_block"):
        add(flag, type=_size, help="accepted, and not needed")
    add("--renumber", action="store_true", help="accepted; it would only reorder the entries")
    add("--encoding", default="utf-8", help="the text's encoding; the ARPA file is in UTF-8")
    return parser


def _size(text: str) -> float:
    """Parse a size as GNU sort does. A number with no unit is in kilobytes."""
    if not (size := _SIZE.fullmatch(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 80% or 4G")
    if size[2] == "%":
        return memory.bytes_of(text)
    return float(size[1]) * (1 << (10 * "BKMGTPEZY".index(size[2].upper() or "K")))


def _memory(given: float | None, options: NgramOptions) -> float | None:
    """Raise -S to at least twice our minimum, since scripts give sizes too small for Python."""
    least = 2 * least_memory(options)
    if given is not None and given < least:
        log.info(f"-S is raised to {memory.format_size(least)}.")
    return None if given is None else max(given, least)


def _folder(prefix: str | None) -> Path | None:
    """The scratch folder for a prefix, which may be a folder or the start of a file name."""
    paths = [Path(prefix), *Path(prefix).parents] if prefix else []
    return next(filter(Path.is_dir, paths), None)


def _fallback(given: Sequence[float]) -> list[float]:
    discounts = [*given, *[given[-1]] * (3 - len(given))]
    if len(given) > 3 or not all(0 <= each <= count for count, each in enumerate(discounts, 1)):
        raise NextwordError(
            "--discount_fallback takes the discounts of counts 1, 2, and 3 or more. "
            "Each must be from 0 to its count, as in 0.5 1 1.5."
        )
    return discounts


def _word_list(path: Path, encoding: str) -> Vocabulary:
    words = _LmplzTokenizer().tokenize("".join(read_text(path, encoding)))
    return Vocabulary.of(dict.fromkeys(words))


class _LmplzTokenizer(Tokenizer):
    keeps_blank_lines = True

    def split(self, block: Block, keep_blank: bool = False) -> Tokens:
        return split_fields(block.text.encode(errors="replace"))


class _Lines(Source):
    """Reads as lmplz does: only a line feed ends a line; special tokens are refused or skipped."""

    def __init__(self, path: Path, skips_symbols: bool, options: NgramOptions) -> None:
        super().__init__(path, None, options)
        self._skips_symbols = skips_symbols

    def sentences(self, unit: Unit, keep_blank: bool) -> Iterator[Block]:
        for path in self.paths:
            line = 1
            for text in read_text(path, self._options.encoding, is_verbatim=True):
                text = text.removesuffix("\n") + "\n"
                if self._skips_symbols:
                    text = _SYMBOL.sub("", text)
                elif symbol := _SYMBOL.search(text):
                    line += text.count("\n", 0, symbol.start())
                    raise NextwordError(
                        f"{files.name_of(path)}, line {line}: {symbol[0]} is not allowed in the "
                        "text. Add --skip_symbols to take it for white space, or use "
                        "`nextword train ngram`, which knows the symbols."
                    )
                line += text.count("\n")
                yield Block(text)
