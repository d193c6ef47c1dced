import random
import re
import unicodedata
from pathlib import Path

import pytest

import nextword
from nextword.core.unicode import MOST_MARKS, normalize


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0301", "\u0f73", "\uff9e\u0316"])
def test_the_limit_is_exact_wherever_the_run_starts(marks):
    rng = random.Random(0)
    for start in [0, 1, MOST_MARKS - 1, MOST_MARKS, *rng.sample(range(3 * MOST_MARKS), 5)]:
        allowed = "é" * start + (marks * MOST_MARKS)[:MOST_MARKS]
        assert normalize("NFKC", allowed + "z") == unicodedata.normalize("NFKC", allowed + "z")
        with pytest.raises(nextword.NextwordError, match="more than 1,000 combining marks"):
            normalize("NFKC", allowed + marks[0] + "z" * rng.randrange(2))


def test_many_short_runs_are_allowed():
    assert normalize("NFC", "e\u0301" * 5000) == "é" * 5000


@pytest.mark.parametrize("tokenizer", ["words", "chars", "subword"])
def test_training_and_scoring_refuse_a_long_run(tokenizer):
    text = "see a" + "\u0301\u0316" * 100_000
    with pytest.raises(nextword.NextwordError, match="after 'see a'"):
        nextword.train_ngram(lines=[text], tokenizer=tokenizer)
    with pytest.raises(nextword.NextwordError, match="combining marks"):
        nextword.train_ngram(lines=["a b"], tokenizer=tokenizer).log_prob(text)


def test_the_package_normalises_only_through_this_function():
    modules = Path(nextword.__file__).parent.rglob("*.py")
    call = re.compile(r"unicodedata\.normalize|from unicodedata import")
    assert [path.name for path in modules if call.search(path.read_text("utf-8"))] == ["unicode.py"]
