"""The commands that make models."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import nextword
from nextword.cli.common import CorpusPaths, Flags, Json, Output, Scheduler, save_model, scratch_for
from nextword.core.errors import NextwordError
from nextword.core.extras import import_name
from nextword.core.progress import log
from nextword.core.ranks import current_rank
from nextword.neural.seq2seq.options import Seq2seqOptions
from nextword.ngram.options import NgramOptions, require_backoff_rule
from nextword.storage import files
from nextword.storage.registry import Kind, Training, writers_for
from nextword.text.options import CorpusOptions

if TYPE_CHECKING:
    from nextword.storage.model import Model

Resume = Annotated[
    bool, Parameter(negative=(), help="Continue from where this same command was interrupted.")
]


def ngram(
    corpus: CorpusPaths,
    /,
    *,
    output: Output,
    options: Flags[NgramOptions] = NgramOptions(),
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Train an n-gram model, and write it as .nw, .arpa or KenLM's .klm."""
    from nextword.ngram.estimate.memory_budget import writing_threads

    _refuse_torchrun()
    if str(output).isdecimal():
        raise NextwordError(f"-o names the model's file. For the order, give --order {output}.")
    is_arpa = files.format_suffix(output) == ".arpa"
    if files.format_suffix(output) in writers_for("ngram"):
        require_backoff_rule(options.miss_rule, f"written {'as ARPA' if is_arpa else 'for KenLM'}")
        if not is_arpa and options.tokenizer is None:
            log.info("Words end at white space, as in KenLM. For raw text, give --tokenizer words.")
            options = replace(options, tokenizer="whitespace")
    if is_arpa and options.tokenizer is None:
        raise NextwordError(
            "An ARPA file cannot store a tokenizer, and a decoder will split text at spaces. "
            "Choose one: --tokenizer whitespace takes the text as it is; --tokenizer words sets "
            "punctuation apart and segments Chinese."
        )
    nextword.NgramModel.check_suffix(output)
    options = replace(options, scratch=scratch_for(output, options.scratch, scheduler))
    started = time.perf_counter()
    model = nextword.train_ngram(corpus, scheduler=scheduler, **options.keywords())
    save_model(model, output, writing_threads(options, len(model.vocabulary)), json, started)


def corpus_command(kind: Kind, training: Training) -> Callable[..., None]:
    """Build the `train` subcommand for a kind of model from its registry entry."""
    options_class: Any = import_name(training.options)

    def command(
        corpus: CorpusPaths,
        /,
        *,
        output: Output,
        options: Flags[options_class] = options_class(),
        resume: Resume = False,
        json: Json = False,
    ) -> None:
        if not training.uses_torch:
            _refuse_torchrun()
        model_class = None if training.uses_torch else import_name(kind.model)
        trainer = import_name(training.function)
        _train_resumably(model_class, trainer, corpus, output, options, resume, json)

    command.__doc__ = training.summary
    return command


def seq2seq(
    corpus: Annotated[
        list[Path],
        Parameter(
            help="For each corpus, a file of sources and one of targets; or tables of pairs."
        ),
    ],
    /,
    *,
    output: Output,
    valid: Annotated[
        list[Path] | None,
        Parameter(
            help="Pairs, given in the same way, to validate on. Default: hold some out.",
            consume_multiple=True,
        ),
    ] = None,
    options: Flags[Seq2seqOptions] = Seq2seqOptions(),
    resume: Resume = False,
    json: Json = False,
) -> None:
    """Train a sequence-to-sequence model, such as a translator."""

    from nextword.records.pairs import pair_files

    def trainer(paths: list[Path], **keywords: Any) -> "Model":
        return nextword.train_seq2seq(*pair_files(paths), valid=valid, **keywords)

    _train_resumably(None, trainer, corpus, output, options, resume, json)


def demo(
    *,
    output_folder: Annotated[
        Path, Parameter(name=["--output", "-o"], help="The folder for its corpus and models.")
    ] = Path("nextword-demo"),
    only: Annotated[
        Literal["classic", "neural"] | None,
        Parameter(help="Show only the n-grams and vectors, or only what needs PyTorch."),
    ] = None,
) -> None:
    """Train on Python's own documentation and show what the models can do."""
    from nextword.demo.tour import run_demo

    run_demo(output_folder, only)


def _train_resumably(
    kind: type["Model"] | None,
    trainer: Callable[..., "Model"],
    corpus: list[Path],
    output: Path,
    options: CorpusOptions,
    resume: bool,
    json: bool,
) -> None:
    """`kind` is None for a neural model, whose import must count towards the time budget."""
    from nextword.storage.checkpoints import path_beside
    from nextword.storage.model import Model

    path = path_beside(output)
    keywords = options.keywords() | {"checkpoint": path, "resume": resume}
    if not current_rank().is_leader:  # Under torchrun, only one process reports and writes.
        log.setLevel(logging.ERROR)
        trainer(corpus, **keywords)
        return
    (kind or Model).check_suffix(output)
    started = time.perf_counter()
    save_model(trainer(corpus, **keywords), output, options.threads, json, started)
    path.unlink(missing_ok=True)


def _refuse_torchrun() -> None:
    if current_rank().total > 1:
        raise NextwordError("Only neural models train under torchrun. Run this command by itself.")
