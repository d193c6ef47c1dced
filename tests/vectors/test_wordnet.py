import pytest

import nextword

pytest.importorskip("nltk")


@pytest.fixture(scope="module")
def wordnet():
    try:
        return nextword.load("wordnet")
    except nextword.NextwordError:
        pytest.skip("WordNet's data is absent")


def test_synonyms_come_first(wordnet, call):
    assert wordnet.most_similar("car", topn=2) == [("auto", 1), ("automobile", 1)]
    assert wordnet.similarity("dog", "cat") == pytest.approx(0.2)
    assert call("similar wordnet car --top 1") == ["1.0000\tauto"]
    with pytest.raises(nextword.NextwordError, match=r"not in WordNet.*'elephant'"):
        wordnet.most_similar("elehpant")


def test_compare_shows_what_each_covers(wordnet, call, write):
    write("v.txt", "car 1 0\nauto 1 0.1\ndog 0 1\ncat 0.3 1\n")
    write("pairs.txt", "car auto 9\ndog cat 6\ncar dog 1\nhorse pony 8\n")
    rows = {row.split()[0]: row.split()[1:] for row in call("compare v.txt wordnet pairs.txt")}
    assert (rows["v.txt"][1:], rows["wordnet"][1]) == (["75.0%", "1.0000"], "100.0%")


def test_missing_data_says_how_to_get_it(tmp_path):
    with pytest.raises(nextword.NextwordError, match=r"nltk\.downloader wordnet"):
        nextword.load(f"wordnet:{tmp_path}")
