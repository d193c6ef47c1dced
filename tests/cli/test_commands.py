import json
import os
import signal
import subprocess
import sys

import pytest

import nextword
from helpers import COMMAND, command, posix_only, same_arrays


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sentences, model):
    folder = tmp_path_factory.mktemp("commands")
    (folder / "corpus.txt").write_text("\n".join(sentences))
    (folder / "kenlm.binary").write_bytes(b"mmap lm http://kheafield.com/code format version 5\n\0")
    (folder / "empty.txt").touch()
    model.save(folder / "model.nw")
    model.save(folder / "model.arpa")
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def output(*arguments, **keywords):
    result = command(*arguments, **keywords)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_train_convert_and_info(model, sentences, tmp_path):
    flags = "--order", 4, "--tokenizer", "whitespace", "-o", tmp_path / "a.arpa.gz"
    result = command("train", "ngram", "-", *flags, stdin="\n".join(sentences))
    assert (result.returncode, result.stdout) == (0, "")
    assert "--tokenizer whitespace" in result.stderr
    output("convert", tmp_path / "a.arpa.gz", tmp_path / "b.nw")
    assert same_arrays(model, nextword.load(tmp_path / "b.nw"))
    assert json.loads(output("info", tmp_path / "b.nw", "--json"))["ngrams"] == model.trie.sizes
    assert "kneser-ney" in output("info", "model.nw")


def test_eval(model):
    expected = model.evaluate("corpus.txt")
    assert json.loads(output("eval", "model.arpa", "corpus.txt", "--json")) == expected.to_dict()
    assert f"{expected.perplexity:.2f}" in output("eval", "model.nw", "corpus.txt")


def test_score_answers_every_line(model):
    lines = ["w0 w1", "", "novel\u2028 w2"]
    text = "\r\n".join(lines)
    rows = list(map(json.loads, output("score", "model.nw", "--json", stdin=text).splitlines()))
    assert [row["log_prob"] for row in rows] == model.log_probs(lines).tolist()
    assert [(row["tokens"], row["oov"]) for row in rows] == [(3, 0), (1, 0), (3, 1)]
    assert len(output("score", "model.nw", "--per-token", stdin=text).splitlines()) == 3

    record = json.dumps({"text": "w0\n\nw1"})
    row = json.loads(
        output("score", "model.nw", "--field", "text", "--json", "--per-token", stdin=record)
    )
    assert [each["token"] for each in row["per_token"]] == ["w0", "</s>", "w1", "</s>"]


def test_score_answers_before_the_input_ends():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "score", "model.nw"], **pipes) as process:
        for words in (1, 2):
            print("w0 " * words, file=process.stdin, flush=True)
            assert process.stdout.readline().split("\t")[2] == str(words + 1)


def test_predict_and_generate(model):
    predictions = json.loads(output("predict", "model.nw", "w0", "--top", 3, "--json"))
    assert [(each["token"], each["probability"]) for each in predictions] == model.predict("w0", 3)
    texts = output("generate", "model.nw", "--prompt", "w0", "--count", 5, "--seed", 1).splitlines()
    assert texts[0] == model.generate("w0", seed=1)
    assert len(texts) == 5
    assert len(set(texts)) > 1


@pytest.mark.parametrize("form", [[], ["--json"]])
@pytest.mark.parametrize("flags", ["", "--max-tokens 1000000000"])
def test_generate_prints_as_it_goes(flags, form, tmp_path):
    model = nextword.train_ngram(lines=['"a\\b" é', "ab"], tokenizer="chars")
    model.save(tmp_path / "chars.nw")
    line = [*COMMAND, "generate", tmp_path / "chars.nw", "--count", str(10**9), "--seed", "1"]
    texts = model.generate_many(1 if flags else 3, seed=1, max_tokens=600 if flags else 200)
    expected = (json.dumps(texts, ensure_ascii=False) if form else "\n".join(texts))[:500]
    pipes = {"stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*line, *flags.split(), *form], **pipes) as process:
        found = process.stdout.read(500)
        process.kill()
    assert found == expected


@pytest.mark.parametrize("count", [1, 130])
def test_generate_writes_one_json_array(count, model):
    found = output(
        "generate", "model.nw", "--prompt", '"w0', "--count", count, "--seed", 2, "--json"
    )
    assert found == json.dumps(model.generate_many(count, '"w0', seed=2)) + "\n"


def test_vectors(sentences, write, tmp_path):
    model = tmp_path / "vectors.nw"
    training = "train", "vectors", "-", "--dim", 8, "--epochs", 2, "--threads", 1, "-o", model
    assert "Epoch 2 of 2: loss" in command(*training, stdin="\n".join(sentences)).stderr
    assert list(tmp_path.iterdir()) == [model]
    expected = nextword.load(model).most_similar(["w0", "w2"], ["w1"], topn=3)
    output("convert", model, tmp_path / "vectors.bin")
    question = "w0", "--minus", "w1", "--plus", "w2", "--top", 3, "--json"
    found = json.loads(output("similar", tmp_path / "vectors.bin", *question))
    assert [(each["word"], each["similarity"]) for each in found] == expected
    as_a_sum = ["w0", "-", "w1", "+", "w2", "--top", 3, "--json"]
    assert json.loads(output("similar", model, *as_a_sum)) == found
    analogy = write("analogy.txt", f": test\nw1 w0 w2 {expected[0][0]}\n")
    assert json.loads(output("eval", model, analogy, "--json"))["accuracy"] == 1
    assert "needs a language model" in command("predict", model).stderr
    assert "Did you mean" in command("similar", model, "ww0").stderr
    assert "starts anew" in command(*training, "--resume", stdin="\n".join(sentences)).stderr


def test_an_ascii_locale(tmp_path):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    output("train", "ngram", "-", "-o", tmp_path / "m.nw", stdin="你好 世界", env=ascii_only)
    assert "世界" in output("predict", tmp_path / "m.nw", "你好", "--top", 1, env=ascii_only)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train ngram absent.txt -o new.nw", "absent.txt: No such file"),
        ("train ngram empty.txt -o new.nw", "no text in empty.txt"),
        ("train ngram model.nw -o new.nw", "model.nw is a nextword model"),
        ("train ngram model.arpa -o new.nw", "model.arpa is an ARPA model"),
        ("train ngram empty.txt -o absent/new.nw", "Cannot write absent/new.nw"),
        ("train ngram corpus.txt -o new.bin", "word2vec's"),
        ("train ngram corpus.txt -o new.arpa", "--tokenizer whitespace"),
        ("train ngram . -o model.nw", "also an input"),
        ("train ngram corpus.txt -o new.nw --order 0", "--order must be"),
        ("train vectors corpus.txt -o new.nw --epochs 1.5", "--epochs takes a whole number"),
        ("train ngram corpus.txt -o new.nw --ordr 3", "--ordr"),
        ("convert model.nw ./model.nw", "also an input"),
        ("eval corpus.txt model.nw", "corpus.txt is not a model"),
        ("eval kenlm.binary corpus.txt", "kenlm.binary is damaged"),
        ("eval model.nw corpus.txt --tokenizer chars", "its own tokenizer"),
        ("eval model.nw corpus.txt --lowercase", "model.nw has its own tokenizer"),
        ("train ngram corpus.txt -o 3", "give --order 3"),
        ("train ngram --prune 0 1 corpus.txt -o new.nw", "Name the files before --prune"),
        ("generate model.nw today", "after --prompt"),
        ("predict model.nw --top 0", "--top must be"),
    ],
)
def test_a_mistake_gets_one_message(arguments, message, folder):
    before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
    result = command(*arguments.split())
    assert result.returncode in (1, 2)
    assert result.stdout == ""
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert before == {path: path.stat().st_mtime_ns for path in folder.iterdir()}


def test_a_full_disk_leaves_the_old_model(write):
    resource = pytest.importorskip("resource")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    old = write("old.nw", "the old model")
    result = command("train", "ngram", "corpus.txt", "-o", old, preexec_fn=limit_file_size)
    assert "Nothing was replaced" in result.stderr
    assert [path.read_text() for path in old.parent.iterdir()] == ["the old model"]


@posix_only
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupt_leaves_the_old_model(stop, write):
    old = write("old.nw", "the old model")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "train", "ngram", "-", "-o", old], **pipes) as process:
        process.stdin.write(b"some words\n" * 100_000)  # returns once training is under way
        process.stdin.flush()
        process.send_signal(signal.Signals[stop])
        assert process.wait(60) == 130
        assert process.stderr.read().endswith(b"Interrupted.\n")
    assert [path.read_text() for path in old.parent.iterdir()] == ["the old model"]


def test_a_closed_pipe_ends_quietly(write):
    many = write("many.txt", "w0 w1\n" * 300_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "score", "model.nw", many], **pipes) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_training_goes_on_when_nobody_reads_its_notes(tmp_path):
    training = [*COMMAND, "train", "vectors", "corpus.txt", "-o", tmp_path / "vectors.nw"]
    with subprocess.Popen(training, stderr=subprocess.PIPE) as process:
        process.stderr.close()
        assert process.wait() == 0
    assert "w0" in nextword.load(tmp_path / "vectors.nw")


def test_a_run_is_kept_when_its_format_cannot_hold_it(tmp_path):
    result = command(
        "train", "vectors", "corpus.txt", "--tokenizer", "chars", "-o", tmp_path / "a.vec"
    )
    assert (result.returncode, "the token ' '" in result.stderr) == (1, True)
    assert " " in nextword.load(tmp_path / "a.vec.nw")


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from nextword.cli.main import run; run(['train', 'ngram', '--help']);"
        "assert not {'numpy', 'numba', 'torch'} & sys.modules.keys()"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "--min-count" in result.stdout


def test_demo(tmp_path):
    shown = output("demo", "-o", tmp_path)
    assert "nextword train ngram" in shown
    result = nextword.load(tmp_path / "python-docs.nw").evaluate(tmp_path / "python-docs.test.txt")
    assert f"{result.perplexity:.1f}" in shown
    assert result.perplexity < 150


def test_a_note_spells_a_file_name_in_an_ascii_locale(tmp_path):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = command("convert", "model.nw", tmp_path / "模型 é.nw", env=ascii_only)
    assert "模型 é.nw: order" in result.stderr
