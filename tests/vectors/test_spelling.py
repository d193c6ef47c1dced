import pytest

from nextword.vectors.spelling import similar_spellings


@pytest.mark.parametrize(
    ("word", "words", "best"),
    [
        ("knig", ["knight", "knit", "kong", "king"], "king"),
        ("paris", ["parts", "Paris"], "Paris"),
        ("hause", ["house", "pause", "cause"], "house"),
        ("电恼", ["电影", "电话", "电视", "烦恼", "电脑"], "电脑"),
    ],
)
def test_the_likeliest_slip_comes_first(word, words, best):
    assert similar_spellings(word, words)[0] == best


def test_nothing_far_is_offered():
    assert similar_spellings("zebra", ["king", "a"]) == []
