"""A new kind of model, or a new format, needs only its own module and an entry in the registry."""

import json
import subprocess
import sys

import pytest

import nextword

MODULE = """
from dataclasses import dataclass
from types import SimpleNamespace
import numpy as np
from nextword.core.options import Options, option
from nextword.storage.model import Model
from nextword.storage.modelfile import StoredModel
from nextword.text.options import CorpusOptions
from nextword.text.tokenizers.base import Tokenizer

@dataclass(frozen=True, kw_only=True)
class ScaleOptions(Options):
    scale: int = option(1, "Multiply by this.")

class Size(Model):
    kind, noun, tokenizer = "size", "a size", Tokenizer()
    def __init__(self, size): self.size = int(size)
    def __str__(self): return "a size"
    def info(self): return {"size": self.size}
    def to_stored(self): return StoredModel("size", {"history": {}}, {"n": np.array([self.size])})
    @classmethod
    def from_stored(cls, stored): return cls(stored.arrays["n"][0])
    def evaluate(self, file, scale=1):
        return SimpleNamespace(to_dict=lambda: {"scaled": scale * self.size})

def train(corpus, **options): return Size(corpus[0].stat().st_size)
def read(path, file_format, options): return Size(path.read_text()[5:])
def write(model, path, threads): path.write_text(f"SIZE {model.size}")
"""
SCRIPT = """
import nextword
from nextword.storage.registry import FORMATS, KINDS, Format, Kind, Training

nextword.__path__.append(".")
training = Training("size:train", "size:CorpusOptions", "Measure.", uses_torch=False)
KINDS["size"] = Kind("size:Size", "size:ScaleOptions", training)
matches = lambda head: head.startswith(b"SIZE")
FORMATS.append(Format("size", "", matches, "", (".size",), "size", "size:read", "size:write"))

from nextword.cli.main import run
for line in ("train size a.txt -o a.nw", "convert a.nw a.size", "info a.size --json",
             "eval a.nw a.txt --scale 2 --json", "eval a.nw a.txt --beam 2"):
    run(line.split())
"""


@pytest.mark.slow
def test_a_new_kind_and_format_work_in_the_commands(write, tmp_path):
    write("size.py", MODULE)
    write("a.txt", "seven\n\n")
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True
    )
    printed = list(map(json.loads, result.stdout.splitlines()))
    assert printed == [{"size": 7, "file_bytes": 6}, {"scaled": 14}], result.stderr
    assert "--beam does not apply to a size" in result.stderr


def test_load_can_require_a_kind(model, tmp_path):
    model.save(path := tmp_path / "model.nw")
    assert nextword.load(path, nextword.LanguageModel).order == model.order
    with pytest.raises(
        nextword.NextwordError, match="an n-gram model, but this needs word vectors"
    ):
        nextword.load(path, nextword.WordVectors)
