"""The list of commands, and how a run ends."""

import errno
import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from cyclopts import (
    App,
    CycloptsError,
    Group,
    MissingArgumentError,
    Parameter,
    UnusedCliTokensError,
)

from nextword import __version__
from nextword.cli import (
    evaluate,
    gradients,
    models,
    ngrams,
    plots,
    query,
    serve,
    train,
    translate,
    vectors,
)
from nextword.cli.checks import check_paths, refuse_fractions
from nextword.cli.tasks import classify, compare, correct, decode, rescore
from nextword.cli.tasks.filter import filter_corpus
from nextword.core.errors import NextwordError
from nextword.core.progress import log, show_progress
from nextword.storage.registry import KINDS

_TRAIN, _USE, _TASKS, _FILES = map(
    Group.create_ordered, ["Train", "Use a model", "Put a model to work", "Model files"]
)


app = App(
    name="nextword",
    config=[refuse_fractions, check_paths],
    help="Train language models on your own text. New here? Run: nextword demo",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative_bool="no-", negative_iterable=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
app.command(train.demo, group=_TRAIN)
_train = app.command(App(name="train", help="Train a model on text.", group=_TRAIN))
_train.command(train.ngram, default_parameter=Parameter(consume_multiple=True))
for _name, _kind in KINDS.items():
    if _training := _kind.training:
        _train.command(train.corpus_command(_kind, _training), name=_name)
_train.command(train.seq2seq)
_train.command(classify.train_classifier, name="classifier")
app.command(ngrams.count, group=_TRAIN)
app.command(ngrams.lmplz, group=_TRAIN, help_flags=(), version_flags=())
app.command(evaluate.evaluate, name="eval", group=_USE)
app.command(query.score, group=_USE)
app.command(query.predict, group=_USE)
app.command(query.generate, group=_USE)
app.command(translate.translate, group=_USE)
app.command(vectors.similar, group=_USE)
app.command(gradients.gradients, group=_USE)
app.command(serve.serve, group=_USE)
_plot = app.command(App(name="plot", help="Draw a picture, as PNG, SVG or PDF.", group=_USE))
for _picture in (plots.training, plots.vectors, plots.attention, plots.tree, plots.gradients):
    _plot.command(_picture)
app.command(filter_corpus, name="filter", group=_TASKS)
app.command(decode.decode, group=_TASKS)
app.command(rescore.rescore, group=_TASKS)
app.command(classify.classify, group=_TASKS)
app.command(correct.correct, group=_TASKS)
app.command(compare.compare, group=_TASKS)
app.command(models.info, group=_FILES)
app.command(models.convert, group=_FILES)
app.command(ngrams.prune, group=_FILES)
app.command(ngrams.mix, group=_FILES)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    show_progress()
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        error.verbose = False
        command = " ".join(["nextword", *(error.command_chain or ())])
        return _fail(f"{error}{_hint(error, arguments)} See: {command} --help", 2)
    except BrokenPipeError:
        return 0
    except (NextwordError, OSError) as error:
        return _fail(_explained(error), 1)
    except MemoryError:
        return _fail("There is not enough memory. Use less text, or a smaller model.", 1)
    except ImportError as error:  # A library that does not fit in memory fails in this way.
        reason = str(error).strip().rpartition("\n")[2]
        return _fail(f"Cannot load a library: {reason}. Check free memory, or reinstall it.", 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    return 0


def main() -> NoReturn:
    streams = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = (each or Path(os.devnull).open("w") for each in streams)  # noqa: SIM115
    # With PYTHONUNBUFFERED, a short write on a full disk would go unnoticed. A buffer retries it.
    sys.stdout = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(20_000, 20, 50)  # Frequent collections slow the import of Numba and PyTorch.
    status = run(sys.argv[1:])
    # Every file is closed by now. Exiting at once skips Numba's slow teardown and busy threads.
    os._exit(status)


def _hint(error: CycloptsError, arguments: Sequence[str]) -> str:
    if isinstance(error, UnusedCliTokensError):
        if arguments[0] == "generate":
            return " Give the text to continue in quotes, after --prompt."
        return " Put quotes around a text of several words."
    lists = [name for name in ("--prune", "--valid", "--weights") if name in arguments]
    if isinstance(error, MissingArgumentError) and lists:
        return f" Name the files before {lists[0]}, which may take all that follows it."
    return ""


def _explained(error: Exception) -> str:
    """Errors in files that nextword opens are already explained, so a full disk is a stream's."""
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
        return f"The output is cut short: {error.args[1]}. Free some space, and run it again."
    return str(error)


def _fail(message: str, status: int) -> int:
    log.error(f"nextword: {message}")
    return status
