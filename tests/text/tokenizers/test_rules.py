"""A model keeps the version of the rules that it was trained with."""

from pathlib import Path

import pytest

import nextword
from nextword.text.tokenizers.registry import import_advice

OLD = Path(__file__).parents[2] / "fixtures" / "version2"
TEXT = "don’t U.S. col·legi กินข้าว"
OLD_TOKENS = ["don’t", "U.S", ".", "col", "·", "legi", "กินข้าว"]


def test_an_old_model_keeps_its_rules_when_saved_again(tmp_path):
    nextword.load(OLD / "ngram.nw").save(tmp_path / "again.nw")
    model = nextword.load(tmp_path / "again.nw")
    assert model.tokenizer.tokenize(TEXT) == OLD_TOKENS
    assert [each.token for each in model.token_log_probs(TEXT)] == [*OLD_TOKENS, "</s>"]
    assert model.log_prob(TEXT) == pytest.approx(model.log_probs([TEXT])[0])
    assert model.generate("A", temperature=0) == "A café opened."
    assert model.info()["tokenizer_rules"] == 1
    assert nextword.load(OLD / "ngram-quantized.nw").tokenizer.tokenize("İ") == ["i\u0307"]


def test_training_from_an_old_model_keeps_its_rules():
    model = nextword.train_vectors(lines=[TEXT] * 5, init=OLD / "vectors.nw", min_count=1)
    assert model.tokenizer.tokenize(TEXT) == OLD_TOKENS
    with pytest.raises(nextword.NextwordError, match="has its own tokenizer"):
        nextword.train_vectors(lines=[TEXT], init=OLD / "vectors.nw", tokenizer_rules=2)


def test_only_models_with_the_same_rules_combine():
    old, new = nextword.load(OLD / "ngram.nw"), nextword.train_ngram(lines=[TEXT])
    with pytest.raises(nextword.NextwordError, match="with --tokenizer-rules 1"):
        nextword.mix([old, new], [0.5, 0.5])
    with pytest.raises(nextword.NextwordError, match="with --tokenizer-rules 1"):
        nextword.Classifier({"a": new, "b": old})
    matching = nextword.train_ngram(lines=[TEXT], tokenizer_rules=1)
    assert matching.generate(temperature=0) == TEXT
    assert nextword.mix([old, matching], [0.5, 0.5]).tokenizer.tokenize(TEXT) == OLD_TOKENS


def test_rules_that_make_no_difference_are_no_obstacle():
    models = [OLD / "ngram-additive.nw", nextword.train_ngram(lines=[TEXT], tokenizer="chars")]
    assert str(nextword.mix(models, [0.5, 0.5]).tokenizer) == "chars"


def test_an_old_model_comes_back_from_arpa(tmp_path):
    (old := nextword.load(OLD / "ngram.nw")).save(tmp_path / "old.arpa")
    assert import_advice(old.tokenizer).endswith("--tokenizer words --tokenizer-rules 1")
    back = nextword.load(tmp_path / "old.arpa", tokenizer="words", tokenizer_rules=1)
    assert back.log_prob(TEXT) == pytest.approx(old.log_prob(TEXT), abs=1e-4)


def test_stored_spacing_keeps_its_meaning():
    tokenizer = nextword.load(OLD.with_name("version3") / "ngram.nw").tokenizer
    for text in ("A king opened books, and slept.", "学生喜欢书。"):
        assert "".join(tokenizer.render(tokenizer.tokenize(text))) == text
