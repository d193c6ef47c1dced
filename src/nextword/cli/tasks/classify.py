"""The commands that train and use a classifier."""

import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import nextword
from nextword.cli.common import CorpusPaths, Flags, Json, ModelPath, Output, open_model, save_model
from nextword.display.as_json import to_json
from nextword.display.terminal import visible
from nextword.loading.options import OpenOptions
from nextword.records.options import ReadOptions
from nextword.storage.files import STANDARD_INPUT
from nextword.tasks.classify.options import ClassifierOptions


def train_classifier(
    data: Annotated[
        Path,
        Parameter(help="A folder with a subfolder or a file for each label; or CSV or JSON Lines."),
    ],
    /,
    *,
    output: Output,
    options: Flags[ClassifierOptions] = ClassifierOptions(),
    json: Json = False,
) -> None:
    """Train a classifier: a language model for each label."""

    nextword.Classifier.check_suffix(output)
    save_model(nextword.train_classifier(data, **options.keywords()), output, options.threads, json)


def classify(
    model: ModelPath,
    corpus: CorpusPaths = [STANDARD_INPUT],  # noqa: B006
    /,
    *,
    whole: Annotated[bool, Parameter(help="Classify whole files, and print their names.")] = False,
    reading: Flags[ReadOptions] = ReadOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """Label each line or record: print the label, its probability, and the reasons.

    Those are the tokens that favour it; or, from a recursive network, the labelled tree.
    """
    from nextword.loading.load import checked_kind
    from nextword.records.labelled import texts_to_classify
    from nextword.records.source import Source

    classifier: Any = open_model(nextword.Model, model, opening, reading.threads)
    if classifier.kind != "tree":
        checked_kind(nextword.Classifier, classifier, model)
    paths = Source(corpus, None, reading).paths
    names = map(str, paths)
    for verdicts in classifier.stream(texts_to_classify(paths, reading, whole)):
        for verdict in verdicts:
            named = {"file": next(names)} if whole else {}
            labels = map(visible, [*named.values(), verdict.label])
            cells = [*labels, f"{verdict.probability:.4f}", verdict.explanation]
            print(to_json(named | verdict.to_dict()) if json else "\t".join(cells))
        sys.stdout.flush()
