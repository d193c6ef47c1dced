import json
import pickle
from itertools import chain

import numpy as np
import pytest

import nextword
from nextword.text.tokenizers.words import WordTokenizer
from nextword.vectors import neighbours

ROYALS = {
    "king": [1, 1, 0],
    "queen": [1, 0, 1],
    "man": [0, 1, 0],
    "woman": [0, 0, 2],
    "Queen": [-1, 0, 0],
    "apple": [-1, -1, -0.5],
    "nothing": [0, 0, 0],
}


@pytest.fixture
def royals():
    return nextword.WordVectors(ROYALS, list(ROYALS.values()), WordTokenizer(lowercase=True))


def test_hand_worked_answers(royals):
    assert royals["woman"].tolist() == [0, 0, 2]
    assert royals[["man", "KING"]].tolist() == [[0, 1, 0], [1, 1, 0]]
    assert royals.similarity("king", "queen") == pytest.approx(0.5)
    assert royals.similarity("king", "nothing") == 0
    assert royals.most_similar("king", topn=2) == [
        ("man", pytest.approx(0.5**0.5)),
        ("queen", pytest.approx(0.5)),
    ]
    assert royals.analogy("man", "king", "woman")[0][0] == "queen"
    assert royals.most_similar(royals["man"])[0] == ("man", 1)
    assert len(royals.most_similar("king", topn=99)) == 6
    assert royals.doesnt_match(["king", "apple", "man", "queen"]) == "apple"
    assert royals.get_mean_vector("Man, woman!").tolist() == [0, 0.5, 0.5]
    assert pickle.loads(pickle.dumps(royals)).index_to_key == list(ROYALS)


def test_gensims_call_forms(royals):
    assert royals[[2, 0]].tolist() == [[0, 1, 0], [1, 1, 0]]
    assert (
        royals.most_similar(0, None)
        == royals.similar_by_word("king")
        == royals.most_similar(np.array(["king"]))
    )
    assert royals.get_mean_vector([royals["man"], "man", "absent"]).tolist() == [0, 1, 0]
    assert royals.n_similarity(["man", "woman"], ["man"]) == pytest.approx(5**-0.5)
    assert royals.get_index("absent", -1) == -1


def test_gensims_keywords(royals):
    assert royals.similarity(w1="king", w2="queen") == 1 - royals.distance(w1="king", w2="queen")
    assert royals.n_similarity(ws1=["man", "absent"], ws2=["man"]) == 1
    assert royals.similar_by_word(word="man", topn=1)[0][0] == "king"
    assert royals.similar_by_vector(vector=np.array([0, 0, 3]), topn=1) == [("woman", 1)]
    assert royals.most_similar([["man", -1]]) == royals.most_similar(negative="man")
    assert royals.most_similar("man", None, 9, 1, 4) == [("queen", 0), ("woman", 0)]
    assert royals.most_similar("man", restrict_vocab=0) == royals.most_similar("man")
    assert royals.most_similar("man", topn=0) == []
    mean = royals.get_mean_vector(keys=["man", "absent", "woman"], weights=[1, 9, -3])
    assert mean.tolist() == [0, 0.25, -0.75]
    with pytest.raises(KeyError):
        royals.get_mean_vector(["man", "absent"], ignore_missing=False)
    with pytest.raises(ZeroDivisionError):
        royals.n_similarity([], ["man"])


def test_without_topn_every_cosine_is_given(royals):
    expected = [royals.similarity("king", word) for word in royals]
    assert royals.most_similar("king", topn=None) == pytest.approx(expected)
    assert royals.similar_by_word("king", None, 3) == pytest.approx(expected[:3])


def test_the_odd_one_out_skips_unknown_words(royals, caplog):
    assert royals.doesnt_match(["king", "absent", "apple", "man", "queen"]) == "apple"
    assert "'absent'" in caplog.text
    assert royals.doesnt_match(["absent", "king"]) == "king"
    with pytest.raises(ValueError, match="No word"):
        royals.doesnt_match(["absent"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
def test_lengths_change_no_cosine(seed):
    rng = np.random.default_rng(seed)
    matrix, words = rng.uniform(-1, 1, (40, 9)), [f"w{row}" for row in range(40)]
    scales = rng.choice([1, 1e-37, 1e-30, 1e-20, 1e-12, 1e12, 1e19, 1e30, 3e38], (40, 1))
    plain, scaled = (nextword.WordVectors(words, rows) for rows in (matrix, matrix * scales))

    def answers(vectors, scale):
        query = (matrix[0] * scale).astype(np.float32 if 1e-38 < scale < 1e38 else float)
        lists = [
            *vectors.most_similar_batch(words),
            vectors.most_similar(query),
            vectors.analogy(*words[:3]),
        ]
        found, cosines = zip(*chain(*lists), strict=True)
        numbers = [
            cosines,
            vectors.most_similar(query, topn=None),
            [vectors.similarity(word, "w0") for word in words],
            [vectors.n_similarity([word, word], ["w1"]) for word in words],
            vectors.get_mean_vector(words),
            *vectors.get_normed_vectors(),
            *vectors.word_map().values(),
        ]
        return (found, vectors.doesnt_match(words)), np.concatenate(numbers)

    expected = answers(plain, 1)
    for scale in (1e30, 1e-30, 1e300, 1e-300):
        found = answers(scaled, scale)
        assert found[0] == expected[0]
        np.testing.assert_allclose(found[1], expected[1], atol=1e-4)


@pytest.mark.parametrize(("words", "value"), [("ab", np.nan), ("aa", 1), (["a", ""], 1)])
def test_unsound_vectors_cannot_be_made(words, value):
    with pytest.raises(nextword.NextwordError):
        nextword.WordVectors(words, [[1], [value]])


def test_an_unknown_word_gets_near_spellings(royals):
    assert "kinng" not in royals
    with pytest.raises(KeyError, match=r"^'kinng' has no vector. Did you mean 'king'\?"):
        royals.most_similar("kinng")


@pytest.mark.parametrize("topn", [1, 10, 700])
def test_batches_agree_with_brute_force(topn, monkeypatch):
    monkeypatch.setattr(neighbours, "_SCORES_PER_BLOCK", 1500)
    monkeypatch.setattr(neighbours, "_QUERIES_PER_TASK", 27)
    matrix = np.random.default_rng(0).normal(size=(1000, 9))
    vectors = nextword.WordVectors(map(str, range(1000)), matrix)
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    for row, found in enumerate(vectors.most_similar_batch(map(str, range(30)), topn=topn)):
        cosines = units @ units[row]
        np.testing.assert_allclose(
            [c for _, c in found], np.sort(cosines)[::-1][1 : topn + 1], atol=1e-6
        )
        np.testing.assert_allclose(
            [c for _, c in found], [cosines[int(w)] for w, _ in found], atol=1e-6
        )


def test_analogies_with_coverage(royals, write):
    questions = (
        ": right\nMAN king woman Queen\n\n: others\nman king woman apple\nman king boy prince\n"
    )
    result = royals.evaluate(write("questions.txt", questions))
    assert (result.accuracy, result.coverage) == (0.5, 2 / 3)
    assert result.sections["others"] == {"correct": 0, "covered": 1, "questions": 2}
    assert json.loads(json.dumps(result.to_dict()))["correct"] == 1
    assert royals.evaluate(write("questions.txt", questions), restrict_vocab=4).accuracy == 1


@pytest.mark.parametrize(
    "text",
    [
        "# note\nking\tman\t9.5\nking\tqueen\t5\nking\tapple\t6\nking\tboy\t1\n",
        "Word 1,Word 2,Score\nking,man,9.5\nking,queen,5\n,,\nking,apple,6\nking,boy,1\n",
        "king;man;N;9,5\nking;queen;N;5\nking;apple;N;6\nking;boy;N;1",
        "a,b,score,sd\nking,man,9,0.1\nking,queen,5,0.9\nking,apple,6,0.5\nking,boy,1,0.7\n",
        "id,a,b,score\n4,king,man,9.5\n2,king,queen,5\n7,king,apple,6\n1,king,boy,1\n",
        "king man 1 9.5\nking queen 2 5\nking apple 3 6\nking boy 4 1\n",
        "king man 9.5\nking queen 5\nking apple 6\nking boy 1\n",
    ],
)
def test_similarities_with_coverage(royals, text, write):
    result = royals.evaluate(write("pairs.txt", text))
    assert (result.spearman, result.coverage) == (pytest.approx(0.5), 0.75)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "nothing to evaluate"),
        (": a\nman king woman\n", "line 2: cannot use"),
        ("king man 1\nking queen\nking apple 2\n", "line 2: expected two words and a score"),
        ("a b c d\n", "for 0 of the 1 items"),
    ],
)
def test_bad_question_files(royals, text, message, write):
    with pytest.raises(nextword.NextwordError, match=message):
        royals.evaluate(write("bad.txt", text))
