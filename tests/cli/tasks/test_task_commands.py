import json

import pytest

from helpers import command


@pytest.fixture(autouse=True)
def files(call, write, sentences):
    write("text.txt", "\n".join(sentences[:500]))
    write("test.txt", "\n".join(sentences[500:]) + "\n")
    call("train ngram text.txt -o a.nw --order 3")
    call("train ngram text.txt -o capped.nw --order 3 --max-vocab 20")


def test_filter(call, tmp_path):
    report = json.loads(call("filter a.nw test.txt --percentile 30 -o kept.txt --json")[0])
    kept = (tmp_path / "kept.txt").read_text()
    assert report["kept"] == kept.count("\n") == 30
    piped = command(
        "filter", "a.nw", "--min-quality", report["threshold"] - 1e-6, stdin=kept + "zz\n"
    )
    assert (piped.stdout, "Kept 30 of 31" in piped.stderr) == (kept, True)
    assert len(call("filter a.nw test.txt --against capped.nw --annotate")) == 100


def test_compare_does_not_reward_unknown_words(call, caplog):
    whole, capped = json.loads(call("compare a.nw capped.nw test.txt --json")[0])
    assert capped["perplexity"] < whole["perplexity"]
    assert capped["bits_per_byte"] > whole["bits_per_byte"]
    assert not capped["perplexity_is_comparable"]
    assert "vocabularies differ" in caplog.text
    assert [row.split()[0] for row in call("compare capped.nw a.nw test.txt")] == [
        "model",
        "a.nw",
        "capped.nw",
    ]
    call("convert a.nw a.arpa")
    assert "(" not in "".join(call("compare a.nw a.arpa test.txt --tokenizer words"))


def test_rescore(call, write):
    write("lists.tsv", "a\t1\t-1\tw9 zz w9\na\t2\t-2\tw0 w1\n")
    write("refs.txt", "a w0 w1\n")
    assert call("rescore a.nw lists.tsv --weight 0.5 --length-bonus -1") == ["a\tw0 w1"]
    result = json.loads(
        call("rescore a.nw lists.tsv --references refs.txt --dev lists.tsv refs.txt --json")[0]
    )
    assert result["wer"] == {"before": 150, "after": 0, "best": 0, "words": 2}


def test_classify(call, write):
    write("data.csv", "review,stars\n" + "a fine film,5\na dull film,1\n" * 6)
    write("new.txt", "so dull\n\nfine\n")
    call("train classifier data.csv --columns review stars -o c.nw")
    rows = [line.split("\t") for line in call("classify c.nw new.txt")]
    assert [(row[0], row[2]) for row in rows[::2]] == [("1", "dull"), ("5", "fine")]
    write("one.csv", "text\nfine\n\ndull\n")
    first, _, third = call("classify c.nw one.csv")  # The empty cell keeps its row.
    assert (first[0], third[0]) == ("5", "1")
    assert len(call("classify c.nw data.csv --field review")) == 12
    assert json.loads(call("classify c.nw new.txt --whole --json")[0])["file"] == "new.txt"
    assert "100.00%" in call("eval c.nw data.csv --columns review stars")[0]
    assert "labels" in call("info c.nw")[1]


def test_correct(call, write, tmp_path):
    write("words.txt", "the cat sat on the mat\n" * 99)
    write("typed.txt", "Teh cat  sat\r\n\r\non the maat")
    call("train ngram words.txt -o w.nw")
    call("correct w.nw typed.txt -o mended.txt")
    assert (tmp_path / "mended.txt").read_bytes() == b"The cat  sat\r\n\r\non the mat"
    assert json.loads(call("correct w.nw typed.txt --json")[2])["changes"][0]["meant"] == "mat"
