import random

import pytest

from nextword import NextwordError
from nextword.records.options import ReadOptions
from nextword.records.source import Source
from nextword.records.trees import as_tree, read_trees


def read(*lines):
    return list(map(str, read_trees(Source(None, lines, ReadOptions()))))


def test_random_trees_come_back_as_they_were_written():
    rng, lines = random.Random(0), []
    for _ in range(50):
        nodes = [f"({rng.randrange(5)} {rng.choice(['a', '3', '好', '-LRB-'])})" for _ in range(9)]
        while len(nodes) > 1:
            at = rng.randrange(len(nodes) - 1)
            nodes[at : at + 2] = [f"({rng.randrange(5)} {nodes[at]} {nodes[at + 1]})"]
        lines += nodes
    assert read(*lines) == lines


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("(3 (2 (1 a)) (3 film))", "(3 (2 a) (3 film))"),
        ("(3 (2 a) (4 good) (2 film))", "(3 (2 a) (_ (4 good) (2 film)))"),
        ("(pos (a good) film)", "(pos (_ (_ a) (_ good)) (_ film))"),
        ("(pos a (good film))", "(pos (_ a) (_ (_ good) (_ film)))"),
        ("(pos (NP (DT a) (NN film)) (VP shines))", "(pos (_ (_ a) (_ film)) (_ shines))"),
        ("(好 (我 (很 (喜欢 电影))))", "(好 (_ 我) (_ (_ 很) (_ (_ 喜欢) (_ 电影))))"),
        ("(pos (I love) it)", "(pos (_ (_ I) (_ love)) (_ it))"),
        ("(3\n  (2 a)\n  (3 film))", "(3 (2 a) (3 film))"),
        ("(2 (2 8\xa01\\/2) (2 ''))", '(2 (2 8\xa01/2) (2 "))'),
    ],
)
def test_other_shapes_become_binary(written, meant):
    assert read(*written.split("\n")) == [meant]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("(3 (2 a) (3 film)", "unbalanced, with 1 left open"),
        ("(3 (2 a) (3 film)))", r"\) too many"),
        ("(3 (2 a) (film))", "a node has no label, near 'film'"),
        ("((2 a) (3 film))", "the root has no label"),
        ("(3 (a film) (2 x))", "a node has no label, near 'a'"),
        ("a film", "not one tree"),
    ],
)
def test_a_bad_tree_is_named_by_its_line(line, message):
    with pytest.raises(NextwordError, match=f"line 3: .*{message}"):
        read("(3 (2 a) (3 film))", "", line, *["(2 (2 a) (2 film))"] * 9)


def test_a_remark_in_brackets_is_not_a_tree():
    assert as_tree("(not that it matters)", ["0", "1"]) is None
    for tree in ("(1 (0 a) (1 film))", "(_ a film)", "(ROOT (NP (DT a) (NN film)))"):
        assert as_tree(tree, ["0", "1"]).words == ["a", "film"]
    with pytest.raises(NextwordError, match="Line 7: the brackets are unbalanced"):
        as_tree("(1 (0 a)", ["0", "1"], 7)
