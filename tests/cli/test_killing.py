"""Training that is killed leaves the old model or a whole new one."""

import contextlib
import random
import subprocess
import time

import pytest

import nextword
from helpers import COMMAND, random_sentences

OLD = b"the old model"


@pytest.mark.parametrize(
    ("kind", "name"), [("ngram", "a.nw"), ("ngram", "a.arpa.gz"), ("vectors", "a.vec")]
)
def test_killed_while_it_writes(kind, name, write, tmp_path):
    corpus = write("corpus/text.txt", "\n".join(random_sentences(0, 6000, 6000)))
    options = [
        "--min-count",
        "1",
        "--tokenizer",
        "whitespace",
        *["--epochs", "1"] * (kind == "vectors"),
    ]
    for delay in (0, random.Random(name).uniform(0, 0.05), 60):
        output = write(f"{delay}/{name}", OLD)
        with subprocess.Popen([*COMMAND, "train", kind, corpus, "-o", output, *options]) as process:
            while process.poll() is None and not has_begun_writing(output):
                time.sleep(0.0002)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(delay)
            process.kill()
        assert process.returncode == 0 or delay < 60
        if output.read_bytes() != OLD or process.returncode == 0:
            assert nextword.load(output).info()["vocabulary"] > 1000


def has_begun_writing(output):
    with contextlib.suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in output.parent.iterdir()) != len(OLD)
    return False
