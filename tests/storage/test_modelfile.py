import errno
import json
import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
from safetensors import safe_open

import nextword
from helpers import posix_only, same_arrays
from nextword.storage import modelfile, outputs


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model.nw")
    return tmp_path / "model.nw"


@pytest.mark.parametrize("name", ["model.nw", "model.nw.gz", "no suffix"])
def test_round_trip(name, tmp_path):
    model = nextword.train_ngram(lines=["Hello, World"], lowercase=True, unit="paragraph")
    model.save(tmp_path / name)
    loaded = nextword.load(tmp_path / name)
    assert same_arrays(model, loaded)
    assert (loaded.tokenizer, loaded.info()) == (model.tokenizer, model.info())


def test_it_is_a_safetensors_file(model, saved):
    with safe_open(saved, "numpy") as file:
        assert json.loads(file.metadata()["nextword"])["format_version"] == 3
        assert np.array_equal(file.get_tensor("records"), model.trie.records)


def test_any_damage_is_refused(saved, write):
    whole, rng = saved.read_bytes(), random.Random(0)
    header_end = whole.index(b"]}}", whole.index(b"data_offsets")) + 3
    for place in [*range(header_end), *rng.sample(range(header_end + 64, len(whole)), 50)]:
        flipped = whole[:place] + bytes([whole[place] ^ 1 << rng.randrange(8)]) + whole[place + 1 :]
        for content in (flipped, whole[:place]):
            with pytest.raises(nextword.NextwordError, match=r"damaged\.nw"):
                nextword.load(write("damaged.nw", content))


def test_nonsense_with_a_good_checksum_cannot_crash(model, sentences, tmp_path):
    stored = model.to_stored()
    noise = np.random.default_rng(0).integers(256, size=len(model.trie.records), dtype=np.uint8)
    modelfile.write(
        tmp_path / "noise.nw", replace(stored, arrays=stored.arrays | {"records": noise})
    )
    loaded = nextword.load(tmp_path / "noise.nw")
    assert len(loaded.log_probs(sentences)) == len(sentences)
    for line in sentences[:50]:
        assert len(loaded.predict(line)) <= 10
        assert len(loaded.predict(line, top=300)) <= 300
    loaded.save(tmp_path / "noise.arpa")
    modelfile.write(
        tmp_path / "short.nw", replace(stored, arrays=stored.arrays | {"records": noise[1:]})
    )
    with pytest.raises(nextword.NextwordError, match="do not fit"):
        nextword.load(tmp_path / "short.nw")


def test_a_newer_version_is_refused(model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(modelfile, "FORMAT_VERSION", 4)
        model.save(tmp_path / "new.nw")
    with pytest.raises(nextword.NextwordError, match=r"format version 4.*Upgrade"):
        nextword.load(tmp_path / "new.nw")


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(failure, saved):
    def pieces():
        yield b"partial"
        raise failure

    before = saved.read_bytes()
    with pytest.raises(type(failure)):
        outputs.write(saved, pieces())
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@posix_only
def test_saving_over_a_loaded_model_keeps_it_and_the_permissions(model, saved):
    saved.chmod(0o600)
    loaded = nextword.load(saved)
    nextword.train_ngram(lines=["other"]).save(saved)
    assert same_arrays(model, loaded)
    assert same_arrays(model, pickle.loads(pickle.dumps(loaded)))
    assert saved.stat().st_mode & 0o777 == 0o600


def test_a_loaded_model_pickles_by_path(model, saved):
    pickled = pickle.dumps(nextword.load(saved))
    assert len(pickled) < 1000
    assert same_arrays(model, pickle.loads(pickled))
    nextword.train_ngram(lines=["other"]).save(saved)
    with pytest.raises(nextword.NextwordError, match="has changed"):
        pickle.loads(pickled)
