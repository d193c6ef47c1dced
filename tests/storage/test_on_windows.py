"""Windows, imitated: a mapped file cannot be replaced or deleted, and some calls do not exist."""

import errno
import mmap
import os
import sys
import weakref
from types import SimpleNamespace

import psutil
import pytest

import nextword
from helpers import same_arrays
from nextword.cli.main import run
from nextword.core import memory
from nextword.storage import files, modelfile


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    mappings = weakref.WeakSet()

    class Mapping(mmap.mmap):
        def __init__(self, descriptor, *_, **__):
            self.status = os.fstat(descriptor)
            mappings.add(self)

    def unless_mapped(function):
        def checked(*paths, **keywords):
            for path in filter(os.path.exists, paths):
                if any(os.path.samestat(os.lstat(path), each.status) for each in mappings):
                    raise PermissionError(errno.EACCES, "Access is denied")
            return function(*paths, **keywords)

        return checked

    module = SimpleNamespace(mmap=Mapping, ACCESS_READ=mmap.ACCESS_READ)
    for user in (modelfile, files):
        monkeypatch.setattr(user, "mmap", module)
    monkeypatch.setattr(files, "MAPPING_LOCKS", True)
    monkeypatch.setattr(os, "replace", unless_mapped(os.replace))
    monkeypatch.setattr(os, "unlink", unless_mapped(os.unlink))
    monkeypatch.setitem(sys.modules, "resource", None)
    for name in ("sched_getaffinity", "posix_fadvise"):
        monkeypatch.delattr(os, name, raising=False)


@pytest.fixture
def every_file_is_large(monkeypatch):
    monkeypatch.setattr(files, "SMALL_BYTES", 0)


@pytest.mark.parametrize("kind", ["vectors", "rnn"])
def test_a_resumed_run_replaces_and_deletes_its_checkpoint(
    kind, every_file_is_large, sentences, write, tmp_path, monkeypatch
):
    pytest.importorskip("torch")
    corpus, output = write("corpus.txt", "\n".join(sentences[:200])), tmp_path / "model.nw"
    training = ["train", kind, str(corpus), "-o", str(output), "--epochs", "2", "--threads", "1"]
    saved, real_write = [], modelfile.write

    def write_and_stop_once(path, *arguments):
        real_write(path, *arguments)
        saved.append(path.name)
        if len(saved) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(modelfile, "write", write_and_stop_once)
    monkeypatch.setattr("nextword.cli.main.show_progress", lambda: None)
    monkeypatch.setattr("nextword.storage.checkpoints.SECONDS_BETWEEN", -1)
    assert (run(training), run([*training, "--resume"])) == (130, 0)
    assert saved[:2] == ["model.checkpoint.nw"] * 2
    assert sorted(tmp_path.iterdir()) == [corpus, output]


def test_a_small_model_can_be_saved_over_while_it_is_open(model, tmp_path):
    model.save(path := tmp_path / "model.nw")
    loaded = nextword.load(path)
    loaded.prune(size=500).save(path)
    assert same_arrays(loaded, model)
    assert not same_arrays(nextword.load(path), model)


def test_a_large_open_model_is_kept_and_the_error_says_why(every_file_is_large, model, tmp_path):
    model.save(path := tmp_path / "model.nw")
    loaded = nextword.load(path)
    with pytest.raises(nextword.NextwordError, match="may have it open"):
        loaded.prune(size=500).save(path)
    assert same_arrays(nextword.load(path), model)
    assert list(tmp_path.iterdir()) == [path]


def test_the_machines_memory_is_known(every_file_is_large, model, tmp_path, monkeypatch):
    model.save(tmp_path / "model.nw")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1000))
    assert memory.bytes_of("75%") == 750
    assert same_arrays(nextword.load(tmp_path / "model.nw"), model)  # It is larger than memory.
