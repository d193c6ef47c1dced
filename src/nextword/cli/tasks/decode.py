"""The `decode` command."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, Json, ModelPath, TextOutput, open_model, write_texts
from nextword.core.errors import NextwordError, excerpt
from nextword.core.options import flag
from nextword.core.progress import log, track
from nextword.display.as_json import to_json
from nextword.loading.options import OpenOptions
from nextword.tasks.decode.options import DecodeOptions

if TYPE_CHECKING:
    from nextword.records.emissions import Recordings
    from nextword.tasks.decode.stream import Transcript

_FITTED = "weight", "length_bonus", "unknown_cost"


def decode(
    model: ModelPath,
    emissions: Annotated[
        Path, Parameter(help="A recogniser's output: .npy, .npz, or a folder of them.")
    ],
    /,
    *,
    labels: Annotated[
        Path | None,
        Parameter(help="Its labels, such as vocab.json. Default: those in the .npz file."),
    ] = None,
    dev: Annotated[
        Path | None, Parameter(help="Other output, with its texts, to fit the weights on.")
    ] = None,
    references: Annotated[
        Path | None, Parameter(help="Lines of an id and a text, for outputs that have no texts.")
    ] = None,
    n_best: Annotated[
        int | None, Parameter(help="List this many texts for each, as `rescore` reads them.")
    ] = None,
    ids: Annotated[
        bool, Parameter(negative=(), help="Start each line with the recording's id.")
    ] = False,
    text_output: TextOutput = None,
    options: Flags[DecodeOptions] = DecodeOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """Turn a CTC recogniser's output into text, with an n-gram model."""
    from nextword.records.emissions import read_labels, read_recordings

    recordings = read_recordings(emissions)
    if not (names := read_labels(labels) if labels else recordings.labels):
        raise NextwordError(
            f"{emissions} has no labels. Name their file, such as vocab.json, with --labels."
        )
    language_model = open_model(nextword.LanguageModel, model, opening, options.threads)
    decoder, report = (
        nextword.CtcDecoder(names, language_model, **options.keywords()),
        dict[str, Any](),
    )
    if dev:
        held_out = read_recordings(dev)
        if held_out.labels and recordings.labels not in (None, held_out.labels):
            raise NextwordError(
                f"{dev} and {emissions} have different labels. Use one recogniser's output."
            )
        if not (held_out.texts or set(held_out.ids).isdisjoint(recordings.ids) or dev == emissions):
            raise NextwordError(
                f"{dev} has no texts, and shares ids with {emissions}, so references cannot tell "
                "them apart. Save it with an array named texts, or with ids of its own."
            )
        if not (texts := held_out.texts or _texts_of(held_out, references)):
            raise NextwordError(
                f"{dev} has no texts to fit the weights on. Give them with --references."
            )
        decoder = decoder.fitted(held_out.frames, texts)
        changed = {
            *_FITTED,
            *(name for name, _ in decoder.options.given().items() - options.given().items()),
        }
        weights = {
            name: value for name, value in decoder.options.keywords().items() if name in changed
        }
        report |= {
            "weights": weights,
            "dev_wer": vars(rates := decoder.evaluate(held_out.frames, texts)),
        }
        flags = " ".join(f"{flag(name)} {value:g}" for name, value in weights.items())
        log.info(f"Fitted {flags}\nWord error rate on the development set: {rates}")
    count = 1 if n_best is None else n_best
    found = decoder.n_best_batch(recordings.frames, count, names=recordings.names)
    lists = list(zip(recordings.ids, track(found, "Decoding", len(recordings.ids)), strict=True))
    if texts := _texts_of(recordings, references, is_required=not dev):
        report["wer"] = vars(rates := decoder.evaluate(recordings.frames, texts))
        log.info(f"Word error rate: {rates}")
    if text_output or not json:
        write_texts(text_output, _lines(lists, n_best is not None, ids))
    if json:
        transcripts = [
            {"id": key, **best[0].to_dict()}
            | ({"n_best": [each.to_dict() for each in best]} if n_best else {})
            for key, best in lists
        ]
        print(to_json(report | {"transcripts": transcripts}))


def _texts_of(
    recordings: "Recordings", references: Path | None, is_required: bool = True
) -> list[str] | None:
    from nextword.records.nbest import read_references

    if references is None or (recordings.texts and not is_required):
        return recordings.texts
    by_id = read_references(references, "utf-8")
    if not (missing := [key for key in recordings.ids if key not in by_id]):
        return [by_id[key] for key in recordings.ids]
    if is_required and not recordings.texts:
        raise NextwordError(
            f"{references} has no line for {len(missing):,} of the recordings, such as "
            f"{excerpt(missing[0])}. Each line must start with its id, then a space."
        )
    return recordings.texts


def _lines(
    lists: Iterable[tuple[str, list["Transcript"]]], is_n_best: bool, has_ids: bool
) -> Iterator[str]:
    for key, transcripts in lists:
        for rank, each in enumerate(transcripts, 1):
            columns = [key, str(rank), f"{each.score:.4f}"] if is_n_best else [key] * has_ids
            yield "\t".join([*columns, each.text]) + "\n"
