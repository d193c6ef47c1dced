import pandas
import pytest

from nextword.records.options import ReadOptions
from nextword.records.questions import read_questions
from nextword.records.source import Source

PAIRS = [("king", "queen", 8.5), ("cat", "dog", 7.25)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "# a, comment, here\nking queen 8,5\ncat  dog 7,25\n"),
        ("a.csv", "a;b;score\nking;queen;8,5\ncat;dog;7,25\n"),
        ("a.csv", '"8.5","king","queen"\n"7.25","cat","dog"\n'),
        ("a.tsv", '"king"\t"queen"\t8.5\n"cat"\t"dog"\t7.25\n'),
        ("a.json", pandas.DataFrame(PAIRS).to_json(orient="records")),
    ],
)
def test_every_layout_gives_the_same_pairs(write, name, content):
    assert read_questions(Source(write(name, content), None, ReadOptions())) == PAIRS


def test_a_frame():
    assert read_questions(Source(None, pandas.DataFrame(PAIRS), ReadOptions())) == PAIRS
