"""N-best lists as the speech recognisers Kaldi and ESPnet write them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.records.decoding import read_text
from nextword.records.options import NbestOptions
from nextword.records.tables.delimited import DelimitedTable
from nextword.records.tables.objects import ObjectTable
from nextword.records.tables.table import BrokenRecordError
from nextword.storage import files

NbestRow = tuple[int, str, object, str]
"""A hypothesis: the number of its line, its list's id, its score and its text."""

_KALDI_TEXTS = "text", "words_text"
_KALDI_COSTS = ("ac_cost", "lm_cost"), ("acwt", "lmwt.withlm")
_KALDI_KEY = re.compile(r"(\S+)-(\d{1,9})")
_ESPNET_FOLDER = re.compile(r"(\d{1,9})best_recog")
_TENSOR = re.compile(r"tensor\(([^,)]*).*")


def read_keyed_lines(path: Path, encoding: str) -> dict[str, str]:
    """Read a Kaldi text archive, in which each line has a key, white space and a value."""
    values: dict[str, str] = {}
    for number, line in enumerate("".join(read_text(path, encoding)).split("\n"), 1):
        if line.strip():
            key, *value = line.split(maxsplit=1)
            if key in values:
                raise NextwordError(
                    f"{path}, line {number}: the id {key!r} is there twice. Each line must have "
                    "an id of its own, then a space and the text."
                )
            values[key] = "".join(value).rstrip()
    return values


def has_costs_beside(path: Path) -> bool:
    return path.name in _KALDI_TEXTS and _cost_files(path.parent) is not None


def folder_rows(folder: Path, options: NbestOptions) -> list[NbestRow]:
    """The lists under a folder, which may have a subfolder for each job of the recogniser."""
    ranked: list[tuple[int, NbestRow]] = []
    for path in files.files_under(folder):
        if path.name == "text" and (rank := _ESPNET_FOLDER.fullmatch(path.parent.name)):
            scores = _scores(path.with_name("score"), options.encoding)
            texts = enumerate(read_keyed_lines(path, options.encoding).items(), 1)
            ranked += [
                (int(rank[1]), (line, key, scores(key), text)) for line, (key, text) in texts
            ]
        elif has_costs_beside(path):
            ranked += _kaldi_rows(path, options)
    if not ranked:
        raise NextwordError(
            f"There are no n-best lists in {folder}. Expected ESPnet's 1best_recog/text and "
            "1best_recog/score, or Kaldi's text, ac_cost and lm_cost."
        )
    # ESPnet keeps each job's lists as well as the merged lists, so a hypothesis may come twice.
    distinct: dict[tuple[int, str], NbestRow] = {}
    for number, row in sorted(ranked, key=lambda each: each[0]):
        if distinct.setdefault((number, row[1]), row)[2:] != row[2:]:
            raise NextwordError(
                f"{folder} has two different lists with the id {row[1]!r}. Name the folder of "
                "just one data set."
            )
    return list(distinct.values())


def _kaldi_rows(path: Path, options: NbestOptions) -> Iterator[tuple[int, NbestRow]]:
    acoustic, graph = (_scores(each, options.encoding) for each in _cost_files(path.parent) or ())
    for line, (key, text) in enumerate(read_keyed_lines(path, options.encoding).items(), 1):
        if not (parts := _KALDI_KEY.fullmatch(key)):
            raise NextwordError(
                f"{path}, line {line}: the key {key!r} must end in a rank, as in utt-1."
            )
        if line == 1 and re.fullmatch(r"\d+( \d+)+", text):
            raise NextwordError(f"{path} has word numbers. Make them words with utils/int2sym.pl.")
        score = -(options.acoustic_scale * acoustic(key) + graph(key))
        yield int(parts[2]), (line, parts[1], score, text)


def _cost_files(folder: Path) -> list[Path] | None:
    candidates = ([folder / name for name in names] for names in _KALDI_COSTS)
    return next((paths for paths in candidates if all(map(Path.is_file, paths))), None)


def _scores(path: Path, encoding: str) -> Callable[[str], float]:
    """A function that gives each key's number. ESPnet prints it as tensor(-1.5, device=...)."""
    values = read_keyed_lines(path, encoding)

    def score(key: str) -> float:
        try:
            return float(_TENSOR.sub(r"\1", values[key]))
        except (KeyError, ValueError):
            raise NextwordError(f"{path} has no number for {key!r}. Get a whole copy.") from None

    return score


def is_kaldi_text(table: DelimitedTable) -> bool:
    """Whether each line starts with a key such as utterance-1, and has no other column."""
    keys = [cells[0].partition(" ")[0] for _, cells in table.sample]
    return len(table.names) == 1 and all(map(_KALDI_KEY.fullmatch, keys))


def unscored_kaldi_rows(table: DelimitedTable) -> Iterator[NbestRow]:
    log.warning(
        f"{table.name} has no scores, so only the model ranks the hypotheses. To use Kaldi's "
        "costs too, name it text and put ac_cost and lm_cost beside it."
    )
    for batch in table.read(["1"]):
        for line, content in zip(batch.lines, batch.columns[0], strict=True):
            key, _, text = content.strip().partition(" ")
            if key:
                yield line, key.rpartition("-")[0], 0.0, text


def espnet_json_rows(table: ObjectTable) -> list[NbestRow]:
    """The first version of ESPnet writes one JSON object, with subword marks in its texts."""
    try:
        return [
            (1, key, each["score"], each["rec_text"].removesuffix("<eos>").replace("▁", " "))
            for record in table.records()
            for key, utterance in record["utts"].items()
            for each in utterance["output"]
        ]
    except (BrokenRecordError, LookupError, TypeError, AttributeError):
        raise NextwordError(
            f"{table.name} is not as ESPnet writes its results: each of the 'utts' must have an "
            "'output', with a 'rec_text' and a 'score' for each hypothesis."
        ) from None
