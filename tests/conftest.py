import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import nextword
from helpers import random_sentences
from nextword.cli.main import run

# Tests run side by side, where PyTorch's waiting threads would spin on each other's cores.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def pytest_collection_modifyitems(items):
    for item in items:
        if "data" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(scope="session")
def data():
    """The public data sets: in $NEXTWORD_DATA, or unpacked from beside the checkout."""
    if "NEXTWORD_DATA" in os.environ:
        yield Path(os.environ["NEXTWORD_DATA"])
        return
    unpack = Path(__file__).parents[2] / "shared" / "data" / "unpack"
    if not unpack.exists():
        pytest.skip("the public data sets are absent")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, unpack, folder], check=True)
        yield Path(folder)


@pytest.fixture(scope="session")
def sentences():
    return random_sentences(seed=1, count=600, words=300)


@pytest.fixture(scope="session")
def model(sentences):
    return nextword.train_ngram(lines=sentences, order=4, tokenizer="whitespace")


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def call(capsys, monkeypatch, tmp_path):
    """Runs a command line in this process and a scratch folder, and gives the lines printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nextword.cli.main.show_progress", lambda: None)

    def call(line, status=0):
        assert run(line.split()) == status
        return capsys.readouterr().out.splitlines()

    return call
