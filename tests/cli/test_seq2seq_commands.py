import json
import subprocess

import pytest

import nextword
from helpers import COMMAND, reversal_pairs

pytest.importorskip("torch")

PAIRS = reversal_pairs(0, 150, "abc")


def test_from_files_to_bleu(call, write, caplog):
    caplog.set_level("INFO", "nextword")
    for name, side in zip(("a.txt", "b.txt"), zip(*PAIRS, strict=True), strict=True):
        write(name, "\n".join(side))
    write("in.txt", "a b\n\nc\n")
    call("train seq2seq a.txt b.txt --valid a.txt b.txt --epochs 1 --hidden 16 -o m.nw")
    assert f"The first pair in a.txt and b.txt: {PAIRS[0][0]!r} → {PAIRS[0][1]!r}" in caplog.text
    model = nextword.load("m.nw")

    assert call("translate m.nw in.txt") == model.translate(["a b", "", "c"])
    listed = [line.split("\t") for line in call("translate m.nw in.txt --n-best 2")]
    assert ["".join(row[:2]) for row in listed] == ["11", "12", "21", "31", "32"]
    first = json.loads(call("translate m.nw in.txt --n-best 2 --attention")[0])
    assert [each["text"] for each in first["n_best"]] == [row[3] for row in listed[:2]]
    assert len(first["attention"][0]["weights"]) == first["tokens"]

    scores = [json.loads(line)["log_prob"] for line in call("score m.nw a.txt b.txt --json")]
    assert scores == pytest.approx(model.log_probs(PAIRS))
    result = json.loads(call("eval m.nw a.txt b.txt --lowercase --beam 2 --json")[0])
    assert result == model.evaluate(lines=PAIRS, lowercase=True, beam=2).to_dict()
    assert "case:lc" in result["bleu_signature"]
    assert "case:mixed" in call("eval m.nw a.txt b.txt")[0]

    call("train ngram a.txt -o n.nw")
    for line, message in {
        "train seq2seq a.txt b.txt -o b.txt": "also an input",
        "train seq2seq a.txt b.txt -o c.txt": "suffix",
        "train seq2seq a.txt in.txt -o x.nw": "150 lines, but in.txt has 3",
        "eval m.nw a.txt": "only one column",
        "eval n.nw a.txt b.txt": "A second file does not apply",
        "translate n.nw a.txt": "needs a sequence-to-sequence model",
        "translate m.nw a.txt --beam 2 --n-best 3": "widen --beam",
        "predict m.nw a": "needs a language model",
    }.items():
        caplog.clear()
        call(line, status=1)
        assert message in caplog.text


def test_a_pipe_gets_one_line_for_each_as_it_arrives(tmp_path):
    pairs = [("one", "a\\b\n  c"), ("two", "d")]
    nextword.train_seq2seq(lines=pairs, tokenizer="chars").save(tmp_path / "m.nw")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "translate", tmp_path / "m.nw"], **pipes) as process:
        for source, answer in {"one": r"a\\b\n  c", "": "", "two": "d"}.items():
            print(source, file=process.stdin, flush=True)
            assert process.stdout.readline() == answer + "\n"
