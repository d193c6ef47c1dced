from collections import Counter
from itertools import pairwise

import pytest

import nextword

SETTINGS = {"phrase_min_count": 2, "phrase_threshold": 3, "tokenizer": "whitespace"}
TRAINING = {"phrases": True, "dim": 4, "epochs": 1, "min_count": 1}


def test_scores_and_joining_follow_the_formula(sentences, monkeypatch):
    monkeypatch.setattr("nextword.text.corpus.phrases._IDS_PER_CALL", 37)
    words = Counter(word for line in sentences for word in line.split())
    pairs = Counter(pair for line in sentences for pair in pairwise(line.split()))
    size = len(words) + len(pairs)
    scores = {(a, b): (n - 2) / words[a] / words[b] * size for (a, b), n in pairs.items()}
    scores = {pair: score for pair, score in scores.items() if score > 3}
    found = nextword.find_phrases(lines=sentences, **SETTINGS)
    assert len(found) > 20
    assert {each.words: each.score for each in found} == pytest.approx(scores)

    def join(line):
        rest, tokens = line.split(), []
        while rest:
            taken = 2 if tuple(rest[:2]) in scores else 1
            tokens, rest = [*tokens, "_".join(rest[:taken])], rest[taken:]
        return tokens

    vectors = nextword.train_vectors(lines=sentences, **SETTINGS, **TRAINING)
    assert list(map(vectors.tokenizer.tokenize, sentences)) == list(map(join, sentences))
    counts = Counter(token for line in sentences for token in join(line))
    assert dict(zip(vectors.index_to_key, vectors.counts.tolist(), strict=True)) == counts


def test_phrases_are_saved_with_the_tokenizer(sentences, call, write):
    write("text.txt", "\n".join([*sentences, *(f"w{at % 9} new york, w1" for at in range(20))]))
    listed = [line.split("\t")[0] for line in call("count text.txt --phrases")]
    assert "new york" in listed
    assert "york ," not in listed
    call("train vectors text.txt --phrases --dim 4 -o v.nw")
    vectors = nextword.load("v.nw")
    assert vectors.most_similar("new york") == vectors.most_similar("new_york")
