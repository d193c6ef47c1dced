"""Files that earlier versions wrote open whole; and no file, however odd, does harm."""

import copy
import importlib.util
import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import nextword
from fixtures.record import answers_of
from helpers import same_arrays
from nextword.storage import modelfile
from nextword.storage.registry import KINDS

FIXTURES = Path(__file__).parents[1] / "fixtures"
ABSENT = {1: {"tree"}, 2: {"tree"}}
ODD_VALUES = [
    None,
    -1,
    0,
    1,
    3,
    2**31,
    2**62,
    10**30,
    0.5,
    "",
    "rnn",
    [],
    [0],
    [2**40] * 3,
    {},
    True,
]


def fixtures(version):
    lacks_torch = not importlib.util.find_spec("torch")
    return [
        pytest.param(path, id=f"{path.parent.name}-{path.stem}")
        for path in sorted(FIXTURES.glob(f"version{version}/*.nw"))
        if not (lacks_torch and path.stem.startswith(("rnn", "window", "seq2seq", "tree")))
    ]


@pytest.mark.parametrize("version", range(1, modelfile.FORMAT_VERSION + 1))
def test_every_version_has_every_kind(version):
    paths = list(FIXTURES.glob(f"version{version}/*.nw"))
    assert {modelfile.read(path)[0].kind for path in paths} == KINDS.keys() - ABSENT.get(
        version, set()
    ) - {"pretrained", "wordnet"}
    assert all(b'format_version\\": %d' % version in path.read_bytes() for path in paths)


@pytest.mark.parametrize("path", fixtures("*"))
def test_a_saved_model_gives_its_recorded_answers(path, tmp_path):
    model, recorded = nextword.load(path), json.loads(path.with_suffix(".json").read_bytes())
    assert answers_of(model) == recorded | {"numbers": pytest.approx(recorded["numbers"], abs=1e-4)}
    model.save(tmp_path / "again.nw")
    again = nextword.load(tmp_path / "again.nw")
    assert same_arrays(again, model)
    assert again.info() == model.info()


def places_in(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list) and key not in ("options", "plan", "log"):
            yield from places_in(tree[key])


def mutated(stored, rng):
    if stored.parts and rng.random() < 0.3:
        parts = [mutated(stored.parts[0], rng), *stored.parts[1:]]
        return replace(stored, parts=rng.choice([parts, stored.parts[1:], []]))
    if stored.arrays and rng.random() < 0.4:
        array = stored.arrays[name := rng.choice(sorted(stored.arrays))]
        noise = np.frombuffer(rng.randbytes(array.nbytes), array.dtype).reshape(array.shape)
        flecked = np.where(np.arange(len(array)) % 7 == 6, noise.T, array.T).T.copy()
        odd = [array[1:], array[:-1], array[:0], array[None], array.view(np.uint8), noise, flecked]
        return replace(stored, arrays=stored.arrays | {name: rng.choice(odd)})
    settings = copy.deepcopy(stored.settings)
    holder, key = rng.choice(list(places_in(settings)))
    holder[key] = rng.choice(ODD_VALUES)
    if isinstance(holder, dict) and rng.random() < 0.2:
        del holder[key]
    return replace(stored, settings=settings)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("path", fixtures(modelfile.FORMAT_VERSION))
def test_nonsense_with_good_checksums_works_or_is_refused(path, tmp_path):
    (stored, _), rng, refusals = modelfile.read(path), random.Random(0), 0
    for _ in range(60):
        modelfile.write(tmp_path / "odd.nw", mutated(stored, rng))
        try:
            model = nextword.load(tmp_path / "odd.nw")
            answers_of(model), model.info(), str(model)
        except nextword.NextwordError:
            refusals += 1
    assert 0 < refusals < 60
