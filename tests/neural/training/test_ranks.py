"""Training under torchrun, with two gloo ranks on loopback."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import nextword
from helpers import free_port, posix_only, random_sentences, reversal_pairs, same_arrays

pytestmark = [pytest.mark.slow, posix_only]

LINES = random_sentences(seed=3, count=1500, words=4000)  # enough words for the sampled softmax
PAIRS = reversal_pairs(seed=1, count=401, letters="abcdefgh")
SMALL = {"hidden": 32, "dropout": 0, "epochs": 2, "tokenizer": "whitespace", "threads": 1}
JOBS = {
    "rnn": ("train_rnn", {"lines": LINES, "batch": 5, **SMALL}),
    "window": ("train_window", {"lines": LINES[:100], "batch": 1, **SMALL}),
    "seq2seq": ("train_seq2seq", {"lines": PAIRS, "batch": 7, **SMALL}),
}
SCRIPT = """
import json, os, signal, time, nextword
from nextword.neural.lm.task import RunningTextTask

rank, loss = os.environ["RANK"], RunningTextTask.loss
jobs = json.load(open("jobs.json"))
for name, (train, options) in jobs.items():
    getattr(nextword, train)(**options).save(f"{name}{rank}.nw")

options = jobs["rnn"][1] | {"dropout": 0.2}
nextword.train_rnn(**options).save(f"unbroken{rank}.nw")
def interrupted(task, step, random):
    if (rank, step) == ("1", 30):
        os.kill(os.getpid(), signal.SIGTERM)
    return loss(task, step, random)
RunningTextTask.loss = interrupted
try:
    nextword.train_rnn(**options, checkpoint=f"run{rank}.nw")
except KeyboardInterrupt:
    RunningTextTask.loss = loss
    nextword.train_rnn(**options, checkpoint=f"run{rank}.nw", resume=True).save(f"resumed{rank}.nw")

if rank == "1":
    real = time.monotonic
    time.monotonic = lambda: 2 * real()
nextword.train_rnn(**options | {"epochs": None, "time": "2s"}).save(f"timed{rank}.nw")
try:
    nextword.train_rnn(**options | {"lines": options["lines"][int(rank):]})
except nextword.NextwordError as error:
    open(f"error{rank}.txt", "w").write(str(error))
"""


def torchrun(folder, *arguments):
    launcher = "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"
    return subprocess.Popen(
        [sys.executable, "-m", "torch.distributed.run", *launcher, *arguments],
        cwd=folder,
        env=os.environ | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    (folder / "jobs.json").write_text(json.dumps(JOBS))
    (folder / "script.py").write_text(SCRIPT)
    with torchrun(folder, "script.py") as process:
        notes = process.communicate(timeout=200)[1]
    assert process.returncode == 0, notes
    return folder


@pytest.mark.parametrize("name", JOBS)
def test_two_ranks_follow_the_curve_of_one(results, name):
    train, options = JOBS[name]
    one = getattr(nextword, train)(**options).info()["log"]
    first, second = (nextword.load(results / f"{name}{rank}.nw") for rank in (0, 1))
    assert same_arrays(first, second)
    for key in ("step", "loss", "valid_loss", "gradient_norm"):
        found = [entry[key] for entry in first.info()["log"]]
        np.testing.assert_allclose(found, [entry[key] for entry in one], rtol=5e-3)
    assert one[-1]["loss"] < one[0]["loss"]


def test_a_signal_to_one_rank_stops_all_and_they_resume_exactly(results):
    assert same_arrays(*(nextword.load(results / name) for name in ("unbroken0.nw", "resumed1.nw")))
    assert [path.name for path in results.glob("run*")] == ["run0.nw"]


def test_ranks_whose_clocks_differ_end_together(results):
    first, second = (nextword.load(results / f"timed{rank}.nw") for rank in (0, 1))
    assert first.info()["log"][-1]["step"] == second.info()["log"][-1]["step"]
    assert same_arrays(first, second)


def test_ranks_with_different_text_are_refused(results):
    assert "Rank 1 has other text" in (results / "error1.txt").read_text()


def test_the_command_has_one_writer_and_resumes(write, tmp_path):
    write("corpus.txt", "\n".join(LINES))
    line = "-m nextword train rnn corpus.txt -o lstm.nw --epochs 15 --hidden 32 --json"
    command = line.split()
    with torchrun(tmp_path, *command) as process:
        next(line for line in process.stderr if "validation perplexity" in line)
        process.send_signal(signal.SIGTERM)
        notes = process.communicate(timeout=60)[1]
    assert notes.count("Saved lstm.checkpoint.nw") == 1
    with torchrun(tmp_path, *command, "--resume") as process:
        output, notes = process.communicate(timeout=100)
    assert (notes.count("Resuming at"), notes.count("Wrote lstm.nw")) == (1, 1)
    assert json.loads(output) == nextword.load(tmp_path / "lstm.nw").info()
    assert {path.name for path in tmp_path.iterdir()} == {"corpus.txt", "lstm.nw"}
