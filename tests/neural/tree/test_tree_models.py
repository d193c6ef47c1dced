import copy
import json

import numpy as np
import pytest
import torch

import nextword
from helpers import same_arrays
from nextword.demo.toys import review_trees
from nextword.neural.tree.forest import Forest
from nextword.neural.tree.words import treebank_words
from nextword.records.trees import as_tree

QUICK = {"hidden": 16, "epochs": 20, "threads": 1, "rate": 0.02, "dropout": 0}


@pytest.fixture(scope="module")
def trained(request):
    cell = getattr(request, "param", None)
    return nextword.train_tree(lines=review_trees(400, seed=0), cell=cell, **QUICK)


both_cells = pytest.mark.parametrize("trained", ["lstm", "plain"], indirect=True)


def test_not_turns_a_phrase_round_in_raw_text(trained):
    assert trained.evaluate(lines=review_trees(100, seed=1)).accuracy == 1
    (verdict,) = trained.classify(["The film is not good"])
    assert str(verdict.tree) == "(0 (1 (1 The) (1 film)) (0 (1 is) (0 (1 not) (2 good))))"
    assert ("not good", "0") in [(each.text, each.label) for each in verdict.phrases]
    assert sum(verdict.probabilities.values()) == pytest.approx(1)
    assert trained.evaluate(lines=["0\tthe plot is dull", "the plot is fine\t0"]).accuracy == 0.5


@both_cells
def test_batches_by_height_equal_plain_recursion_and_so_do_gradients(trained):
    trees = [as_tree(line, trained.labels) for line in review_trees(5, seed=2)]
    forest = Forest.of(trees, trained.tokenizer, trained.vocabulary, trained.labels)
    network, ids = copy.deepcopy(trained.network).requires_grad_(), torch.from_numpy(forest.ids)

    def state(node):
        if not forest.heights[node]:
            return network.read_words(ids[node : node + 1])[0]
        return network.compose(torch.stack(list(map(state, forest.children[node])), 1))[0]

    levels = forest.levels(np.arange(len(trees)))
    with torch.enable_grad():
        batched = network.logits(ids[levels.nodes[: levels.bounds[1]]], levels, 0).softmax(1)
        looped = network.predict(torch.cat(list(map(state, levels.nodes))))[0]
        weights = [*network.composition.parameters(), *network.leaf.parameters()]
        gradients = [torch.autograd.grad(each[:, 0].sum(), weights) for each in (batched, looped)]
    torch.testing.assert_close(batched, looped)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_a_tree_ten_thousand_deep():
    deep = "(0 (1 not) " * 10_000 + "(0 bad)" + ")" * 10_000
    model = nextword.train_tree(lines=[deep, "(1 not)"], hidden=4, epochs=1, threads=1)
    (verdict,) = model.classify([deep])
    assert len(verdict.phrases) == 20_001
    assert len(json.dumps(verdict.to_dict())) < 10**7


@pytest.mark.parametrize("cell", ["lstm", "plain"])
def test_labels_on_the_roots_alone(cell):
    lines = ["(pos (a good) film)", "(neg (a bad) film)"] * 30
    model = nextword.train_tree(lines=lines, cell=cell, **QUICK)
    assert [each.label for each in model.classify(["a good film", "a bad film"])] == ["pos", "neg"]


def test_given_vectors_speak_for_words_that_the_trees_lack(write):
    rows = ["good 1 0 0", "fine 1 0 0", "superb 1 0 0", "bad 0 1 0", "dull 0 1 0", "dire 0 1 0"]
    vectors = write("given.txt", "\n".join([*rows, "film 0 0 1\n"]))
    model = nextword.train_tree(lines=review_trees(400, seed=0), vectors=vectors, **QUICK)
    verdicts = model.classify(["the film is superb", "the film is dire"])
    assert [each.label for each in verdicts] == ["2", "0"]


def test_a_seed_repeats_and_init_goes_on(trained):
    again = nextword.train_tree(lines=review_trees(400, seed=0), cell=trained.shape.cell, **QUICK)
    assert same_arrays(again, trained)
    further = nextword.train_tree(lines=review_trees(20, seed=3), init=trained, epochs=1, threads=1)
    assert further.evaluate(lines=review_trees(100, seed=1)).accuracy == 1
    with pytest.raises(nextword.NextwordError, match="labels that --init lacks"):
        nextword.train_tree(lines=["(7 odd)"], init=trained)


@both_cells
def test_eight_bits_give_the_same_labels(trained):
    pytest.importorskip("onnxscript")
    texts = [*review_trees(20, seed=4), "good"]
    small, whole = (each.classify(texts) for each in (trained.quantize(8), trained))
    assert [each.tree for each in small] == [each.tree for each in whole]


def test_raw_text_is_cut_as_the_treebank_is(trained):
    known = {"is", "n't", "well-made", "'s", "..."}
    words = treebank_words("It's “well-made”, isn't it...", trained.tokenizer, known)
    assert words == ["It", "'s", '"', "well-made", '"', ",", "is", "n't", "it", "..."]


def test_commands(trained, call, write, tmp_path):
    trained.save(tmp_path / "m.nw")
    write("raw.txt", "the cast is not bad\n\n" + "good . " * 300 + "\n")
    write("trees.txt", "\n".join(review_trees(10, seed=1)))
    first, empty, long = call("classify m.nw raw.txt")
    assert first.split("\t")[::2] == [
        "2",
        "(2 (1 (1 the) (1 cast)) (2 (1 is) (2 (1 not) (0 bad))))",
    ]
    assert (empty.split("\t")[1:], long.count("good")) == (["0.3333", ""], 300)
    assert json.loads(call("classify m.nw raw.txt --json")[0])["phrases"][-1]["stop"] == 5
    assert call("eval m.nw trees.txt")[0] == "accuracy   100.00% of 10 sentences"
    call("plot tree m.nw $good$ -o tree.svg")
    assert "good" in (tmp_path / "tree.svg").read_text("utf-8")


def test_the_sentiment_treebank(data):
    model = nextword.train_tree(data / "sst/train.txt", epochs=2, hidden=32, threads=1)
    result = model.evaluate(data / "sst/test.txt")
    assert (result.trees, result.nodes) == (2210, 82_600)
    assert result.binary_accuracy > 0.74
