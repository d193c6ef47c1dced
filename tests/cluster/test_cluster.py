"""Training and filtering on a real scheduler and two real workers, on loopback."""

import contextlib
import gzip
import io
import json
import operator
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import nextword
from helpers import command, free_port, posix_only, random_sentences, same_arrays
from nextword.cluster import client

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

LINES = random_sentences(seed=5, count=3000, words=500)


class Dask(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.address = folder, f"tcp://127.0.0.1:{free_port()}"
        self.scheduler = self._start("scheduler", "--host", self.address)
        self.client = self.enter_context(distributed.Client(self.address, set_as_default=False))

    def add_workers(self, count, threads=1):
        wanted = count + len(self.client.nthreads())
        arguments = (
            "worker",
            self.address,
            "--host",
            "127.0.0.1",
            f"--nthreads={threads}",
            "--no-nanny",
        )
        workers = [self._start(*arguments) for _ in range(count)]
        self.client.wait_for_workers(wanted, timeout=60)
        return workers

    def _start(self, *arguments):
        process = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ],
            cwd=self.folder,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)},
            stderr=subprocess.DEVNULL,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as started:
        started.add_workers(2)
        yield started


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr("nextword.records.shards.SHARD_BYTES", (2000, 20_000))
    (folder := tmp_path / "scratch").mkdir()
    yield folder
    assert not list(folder.iterdir())


@pytest.fixture
def corpus(write):
    return write("corpus.txt", "\n".join(LINES))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"order": 1},
        {"order": 3, "smoothing": "katz", "prune": [0, 1], "max_vocab": 200},
        {"order": 8, "tokenizer": "chars"},
        {"order": 3, "tokenizer": "subword"},
        {"order": 3, "unit": "paragraph"},
    ],
    ids=str,
)
def test_the_model_is_the_same(dask, scratch, write, options):
    odd = "\ufeff" + "\r\n\ufeff".join(line + "\r\n" * (len(line) % 3 == 0) for line in LINES[:900])
    write("corpus/a.txt", odd)
    write("corpus/b.txt", "")
    write("corpus/c", gzip.compress("\n".join(LINES).encode()))
    folder = write("corpus/d.txt", "\n".join(LINES[::-1]) + " 学生打开了书").parent
    theirs = nextword.train_ngram(folder, scheduler=dask.client, scratch=scratch, **options)
    ours = nextword.train_ngram(folder, **options)
    assert theirs.info() == ours.info()
    assert same_arrays(theirs, ours)


def test_the_spacing_is_the_same(dask, scratch, write, monkeypatch):
    monkeypatch.setattr("nextword.text.tokenizers.spacing.sample.FEWEST_BYTES", 20_000)
    signs = [", ", " ,", "’s ", "'s ", "\xa0! ", " (", ") ", " ", " ", " ", " "]
    lines = (line.replace(" ", signs[at % len(signs)], 1) for at, line in enumerate(LINES * 2))
    path = write("corpus.txt", "\n".join(lines))
    theirs = nextword.train_ngram(path, scheduler=dask.client, scratch=scratch, order=2)
    assert len(theirs.tokenizer.spacing.rules) > 10
    assert same_arrays(theirs, nextword.train_ngram(path, order=2))


def test_the_commands(dask, corpus, tmp_path):
    def run(*arguments):
        result = command(*arguments, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return result.stdout

    on_cluster = "--scheduler", dask.address
    run("train", "ngram", corpus.name, "-o", "theirs.nw", *on_cluster)
    nextword.train_ngram(corpus).save(tmp_path / "ours.nw")
    assert (tmp_path / "theirs.nw").read_bytes() == (tmp_path / "ours.nw").read_bytes()
    sift = "filter", "ours.nw", corpus.name, "--percentile", 30
    assert run(*sift, *on_cluster) == run(*sift) != ""
    assert {path.name for path in tmp_path.iterdir()} == {corpus.name, "ours.nw", "theirs.nw"}


@pytest.mark.parametrize(
    "options", [{"max_perplexity": 30}, {"percentile": 40}, {"annotate": True, "field": "text"}]
)
def test_filtering_is_the_same(dask, scratch, model, write, options):
    lines = [json.dumps({"text": line}) for line in LINES] if "field" in options else LINES
    paths = [write("a.txt", "\r\n".join(lines)), write("b.txt", "\n".join(lines[:50] * 40))]
    ours, theirs = io.BytesIO(), io.BytesIO()
    report = nextword.filter_corpus(model, paths, ours, **options)
    options |= {"scheduler": dask.client, "scratch": scratch}
    assert nextword.filter_corpus(model, paths, theirs, **options) == report
    assert theirs.getvalue() == ours.getvalue()
    assert report.kept


def test_a_folder_of_shards_is_the_same(dask, scratch, model, write, tmp_path):
    for shard in range(3):
        write(f"crawl/{shard}.txt", "\n".join(LINES[shard::3]))

    def sort_into(name, **options):
        folder = tmp_path / name
        nextword.filter_corpus(model, tmp_path / "crawl", f"{folder}/", buckets=[30, 60], **options)
        return {path.relative_to(folder): path.read_text() for path in folder.glob("*/*.txt")}

    ours = sort_into("ours")
    assert len(ours) == 9
    assert sort_into("theirs", scheduler=dask.client, scratch=scratch) == ours


def test_the_corpus_does_not_pass_through_the_client(dask, scratch, write, monkeypatch):
    path, read = write("long.txt", "\n".join(LINES * 20)), []
    monkeypatch.setattr("nextword.records.shards.SHARD_BYTES", (1, 1 << 20))
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", 1000)
    real = nextword.storage.files.read_chunks
    monkeypatch.setattr(
        "nextword.storage.files.read_chunks", lambda *a: (read.append(c) or c for c in real(*a))
    )
    nextword.train_ngram(path, scheduler=dask.client, scratch=scratch, order=2)
    assert 0 < sum(map(len, read)) < path.stat().st_size / 100


def test_a_mistake_is_placed_by_its_line_in_the_whole_file(dask, scratch, model, write):
    path = write("bad.txt", "\n".join(LINES[:2500]).encode() + b"\ncaf\xe9\n")
    on_cluster = {"scheduler": dask.client, "scratch": scratch}
    with pytest.raises(nextword.NextwordError, match=r"bad\.txt, line 2501: the byte 0xe9"):
        nextword.train_ngram(path, **on_cluster)
    path = write("bad.jsonl", '{"text": "w1"}\n' * 2500 + "{\n")
    with pytest.raises(nextword.NextwordError, match=r"bad\.jsonl, line 2501: this is not"):
        nextword.filter_corpus(model, path, io.BytesIO(), field="text", annotate=True, **on_cluster)


@pytest.mark.parametrize("stage", [0, 4, 8])
def test_a_worker_killed_in_mid_run(dask, scratch, corpus, stage, monkeypatch):
    (doomed,), stages, real_map = dask.add_workers(1), [], client.Cluster.map

    def map_and_kill(*arguments):
        stages.append(None)
        for result in real_map(*arguments):
            if len(stages) > stage:
                doomed.kill()
            yield result

    monkeypatch.setattr(client.Cluster, "map", map_and_kill)
    theirs = nextword.train_ngram(corpus, scheduler=dask.client, scratch=scratch)
    assert doomed.wait(5) != 0
    assert same_arrays(theirs, nextword.train_ngram(corpus))


def test_a_worker_with_another_version(dask, scratch, corpus):
    worker = [*dask.client.nthreads()][:1]
    change = "import nextword; nextword.__version__ = {!r}".format
    dask.client.run(exec, change("0.0.1"), {}, workers=worker)
    try:
        with pytest.raises(nextword.NextwordError, match=r"has nextword 0\.0\.1, and this machine"):
            nextword.train_ngram(corpus, scheduler=dask.client, scratch=scratch)
    finally:
        dask.client.run(exec, change(nextword.__version__), {}, workers=worker)


def test_a_worker_without_the_input_or_the_scratch_folder(dask, corpus, tmp_path):
    def stage(inputs, folder):
        return client.Cluster(dask.client, inputs, folder)

    with pytest.raises(nextword.NextwordError, match="cannot use the scratch folder"):
        stage([corpus], tmp_path / "elsewhere")
    if sys.platform == "linux":  # one name that is another file in each process
        with (
            corpus.open() as file,
            pytest.raises(nextword.NextwordError, match="cannot read /proc"),
        ):
            stage([Path(f"/proc/self/fd/{file.fileno()}")], tmp_path)


def test_fewer_tasks_than_threads_keep_to_as_few_threads(tmp_path):
    """Each thread that has run a task holds on to memory."""
    with Dask(tmp_path) as own:
        own.add_workers(1, threads=8)
        connected = client.Cluster(own.client, [], tmp_path)
        connected.tasks_per_worker = 1
        assert len(set(connected.map(operator.call, [threading.get_ident] * 100))) == 1


@posix_only
def test_a_full_disk_on_a_worker(dask, scratch, corpus):
    change = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({}, r.RLIM_INFINITY))".format
    dask.client.run(exec, change(20_000), {})
    try:
        with pytest.raises(
            nextword.NextwordError, match=r"^On the worker .* scratch files .* too large"
        ):
            nextword.train_ngram(corpus, scheduler=dask.client, scratch=scratch)
    finally:
        dask.client.run(exec, change("r.RLIM_INFINITY"), {})


def test_input_that_workers_cannot_share(dask, scratch):
    with pytest.raises(nextword.NextwordError, match="not lines="):
        nextword.train_ngram(lines=LINES, scheduler=dask.client, scratch=scratch)
    with pytest.raises(nextword.NextwordError, match="cannot be standard input"):
        nextword.train_ngram("-", scheduler=dask.client, scratch=scratch)


def test_an_unreachable_scheduler(scratch, corpus, monkeypatch):
    monkeypatch.setattr(client, "CONNECTING_SECONDS", 0.5)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        unanswered.listen()
        for address in (f"127.0.0.1:{unanswered.getsockname()[1]}", "", "what://"):
            with pytest.raises(nextword.NextwordError, match="Cannot reach a Dask scheduler"):
                nextword.train_ngram(corpus, scheduler=address, scratch=scratch)


@posix_only
@pytest.mark.parametrize("lost", ["workers", "scheduler", "answers"])
def test_a_cluster_that_goes_away(lost, scratch, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "SECONDS_WITHOUT_WORKERS", 0.5)
    monkeypatch.setattr(client, "CONNECTING_SECONDS", 1)
    monkeypatch.setattr(client, "ANSWERING_SECONDS", 4)
    with Dask(tmp_path) as own:
        (worker,) = own.add_workers(1)
        own.client.close()

        def kill(*_):
            process = worker if lost == "workers" else own.scheduler
            process.send_signal(signal.SIGSTOP if lost == "answers" else signal.SIGKILL)

        monkeypatch.setattr("nextword.ngram.estimate.memory_budget.MemoryBudget.check_words", kill)
        message = "has had no worker" if lost == "workers" else "Lost touch with the scheduler"
        with pytest.raises(nextword.NextwordError, match=message):
            nextword.train_ngram(corpus, scheduler=own.address, scratch=scratch)
