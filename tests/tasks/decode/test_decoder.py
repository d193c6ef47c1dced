"""Labels, inputs, hotwords, fitting and the command."""

import json
import pickle
import re
import string

import numpy as np
import pytest

import nextword
from nextword import CtcDecoder, NextwordError
from nextword.records.emissions import read_labels

LINES = ["the cat sat on the mat", "the cat saw new york", "a cap is on the cat"] * 5
LETTERS = ["<pad>", "<s>", "</s>", "<unk>", "|", *string.ascii_uppercase]


@pytest.fixture(scope="module")
def english():
    return nextword.train_ngram(lines=LINES, order=3)


@pytest.fixture
def say(spoken):
    """In a word such as ca[pt], the letters in brackets are in doubt."""

    def say(text):
        parts = re.findall(r"\[(..)\]|(.)", text.upper().replace(" ", "|"))
        return spoken(
            [[LETTERS.index(each) for each in pair or one] for pair, one in parts], len(LETTERS)
        )

    return say


@pytest.mark.parametrize(
    ("labels", "columns", "blank"),
    [
        (
            {"t": 5, "[PAD]": 0, "|": 1, "c": 2, "a": 3, "p": 4, "h": 6, "e": 7},
            [5, 6, 7, 1, 2, 3, (4, 5), 1],
            0,
        ),
        ([" ", "c", "a", "p", "t", "h", "e"], [4, 5, 6, 0, 0, 1, 2, (3, 4)], 7),
        (["-", "|", "c", "a", "p", "t", "h", "e"], [1, 5, 6, 7, 1, 2, 3, (4, 5)], 0),
        (["<blank>", "<unk>", "<space>", *"capthe", "<sos/eos>"], [6, 7, 8, 2, 3, 4, (5, 6)], 0),
        (["<unk>", "▁the", "▁ca", "p", "t"], [1, 2, (3, 4)], 5),
        (["[PAD]", "the", "ca", "##p", "##t"], [1, 2, (3, 4)], 0),
    ],
    ids=["wav2vec2", "NeMo", "torchaudio", "ESPnet", "SentencePiece", "WordPiece"],
)
@pytest.mark.parametrize("tokenizer", ["words", "chars"])
def test_each_toolkits_labels(labels, columns, blank, tokenizer, spoken):
    model = nextword.train_ngram(lines=LINES, order=6, tokenizer=tokenizer)
    frames = spoken(columns, max(len(labels), blank + 1), blank)
    assert CtcDecoder(labels, model).decode(frames) == "the cat"
    assert CtcDecoder(labels, model, weight=0).decode(frames) == "the cap"


def test_a_model_of_the_recognisers_own_pieces(spoken):
    model = nextword.train_ngram(lines=["▁the ▁ca t", "▁ca p ▁ca p"] * 4, tokenizer="whitespace")
    best = CtcDecoder(["<unk>", "▁the", "▁ca", "p", "t"], model).transcribe(
        spoken([1, 2, (3, 4)], 6, 5)
    )
    assert (best.text, best.model_score) == ("the cat", pytest.approx(model.log_prob("▁the ▁ca t")))


def test_case_and_punctuation(spoken, say):
    model = nextword.train_ngram(lines=["The cat saw New York, a cap.", "A new cap."] * 4)
    best = CtcDecoder(LETTERS, model).transcribe(say("the ca[pt] saw new york"))
    assert best.text == "THE CAT SAW NEW YORK"
    assert best.model_score == pytest.approx(model.log_prob("The cat saw New York"))
    labels = ["", *sorted(set("New York, a cap.ny"))]
    columns = [
        (labels.index(each.lower()), labels.index(each)) if each.isupper() else labels.index(each)
        for each in "New York, a cap."
    ]
    best = CtcDecoder(labels, model).transcribe(spoken(columns, len(labels)))
    assert (best.text, best.model_score) == (
        "New York, a cap.",
        pytest.approx(model.log_prob(best.text)),
    )


@pytest.mark.parametrize("spaced", [False, True])
def test_chinese(spaced, spoken):
    lines = [" ".join(line) if spaced else line for line in ["我们学习语言", "他在学校"] * 4]
    model = nextword.train_ngram(lines=lines, tokenizer="whitespace" if spaced else "chars")
    labels = ["<blank>", *"我们门学雪习西"]
    frames, decoder = spoken([1, (3, 2), (5, 4), 6], 8), CtcDecoder(labels, model)
    best = decoder.transcribe(frames)
    assert [(word.text, word.start) for word in best.words] == list(
        zip("我们学习", (0, 2, 4, 6), strict=True)
    )
    assert best.model_score == pytest.approx(model.log_prob((" " * spaced).join("我们学习")))
    assert decoder.with_options(hotwords=["门雪"], hotword_bonus=8).decode(frames) == "我门雪习"
    with pytest.raises(NextwordError, match="--tokenizer chars"):
        CtcDecoder(labels, nextword.train_ngram(lines=["我们学习语言"]))


def test_every_form_of_input(english, say):
    decoder, logits = CtcDecoder(LETTERS, english), say("the ca[pt] zebra") + 3
    log_probs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    best = decoder.transcribe(logits)
    assert best.text == "THE CAT ZEBRA"
    assert [(word.start, word.stop, round(word.confidence, 1)) for word in best.words] == [
        (0, 5, 1),
        (8, 13, 0.4),
        (16, 25, 1),
    ]
    for frames in (
        log_probs,
        np.exp(log_probs),
        np.exp(log_probs).astype(np.float16),
        np.asfortranarray(logits),
        logits.tolist(),
    ):
        assert decoder.transcribe(frames).score == pytest.approx(best.score, abs=0.01)
    assert decoder.decode(np.eye(len(LETTERS))[logits.argmax(1)]) == "THE CAP ZEBRA"
    assert (
        decoder.decode(np.stack([logits, logits]), lengths=[26, 6])
        == decoder.decode([logits, logits[:6]])
        == ["THE CAT ZEBRA", "THE"]
    )
    assert pickle.loads(pickle.dumps(decoder)).decode(logits) == best.text
    mixture = nextword.mix([english, nextword.train_ngram(lines=["a zebra"])], [0.9, 0.1])
    assert CtcDecoder(LETTERS, mixture).decode(logits) == best.text


def test_hotwords(english, say, caplog):
    decoder = CtcDecoder(LETTERS, english)
    hot = decoder.with_options(hotwords=["Cät Mab", "saw-cap", "ork", "B2B"])
    assert "'b2b'" in caplog.text
    for spoken, plain, favoured in [
        ("the cat ma[tb]", "THE CAT MAT", "THE CAT MAB"),
        ("cat cat saw ca[tp] is", "CAT CAT SAW CAT IS", "CAT CAT SAW CAP IS"),
        ("on the ma[tb]", "ON THE MAT", "ON THE MAT"),
    ]:
        assert hot.decode(say(spoken)) == favoured
        assert decoder.decode(say(spoken)) == plain or "CAP" in favoured
    for unmatched in (
        "the cat sat",
        "new york",
        "cat",
    ):  # A hotword's start earns nothing in the end.
        assert hot.transcribe(say(unmatched)).score == pytest.approx(
            decoder.transcribe(say(unmatched)).score
        )
    gain = (
        hot.transcribe(say("saw cap saw cap")).score
        - decoder.transcribe(say("saw cap saw cap")).score
    )
    assert gain == pytest.approx(4 * hot.options.hotword_bonus)


def test_fitting_helps_and_never_harms(english, say):
    decoder, batch = CtcDecoder(LETTERS, english, weight=0), [say("the ca[pt]"), say("the ma[bt]")]
    rates = decoder.fitted(batch, ["the cat", "the mat"]).evaluate(batch, ["the cat", "the mat"])
    assert (rates.greedy, rates.with_model, rates.best) == (50, 0, 0)
    references = ["the cap", "the mab"]
    assert (
        decoder.with_options(weight=3)
        .fitted(batch, references)
        .evaluate(batch, references)
        .with_model
        == 0
    )


def test_bad_input(english, say):
    decoder, frames = CtcDecoder(LETTERS, english), say("the cat sat on the mat the cat")
    with_nan = frames.copy()
    with_nan[7, 9] = np.nan
    for bad, message in [
        (frames[:, :20], "20 columns, but there are 31 labels"),
        (frames.T, "transposed"),
        ([frames, with_nan], "Recording 2 has NaN.* frame 7"),
        (frames - np.inf, "no finite maximum"),
        (np.stack([frames] * 2, axis=1), "transposed"),
        (frames[:0], "no frames"),
        (frames[0], "shape"),
        ("frames.npy", "array of numbers"),
    ]:
        with pytest.raises(NextwordError, match=message):
            decoder.decode(bad)
    with pytest.raises(NextwordError, match="almost none"):
        CtcDecoder(["<pad>", "|", *"абвгд"], english)
    with pytest.raises(NextwordError, match="--blank"):
        CtcDecoder(LETTERS[4:], english).decode(frames[:, 4:])
    with pytest.raises(NextwordError, match="blank seems to be the first"):
        CtcDecoder(LETTERS[4:], english).decode(np.delete(frames, [1, 2, 3], axis=1))


def test_the_command(english, say, call, write, tmp_path, caplog):
    english.save(tmp_path / "lm.nw")
    batch, texts = [say("the ca[pt]"), say("a cap")], ["the cat", "a cap"]
    np.savez(
        "set.npz", log_probs=np.concatenate(batch), lengths=[14, 10], labels=LETTERS, texts=texts
    )
    assert call("decode lm.nw set.npz --beam 100") == ["THE CAT", "A CAP"]
    report = json.loads(call("decode lm.nw set.npz --dev set.npz --weight 0 --json")[0])
    assert (
        report["wer"] == report["dev_wer"] == {"greedy": 25, "with_model": 0, "best": 0, "words": 4}
    )
    assert [word["text"] for word in report["transcripts"][1]["words"]] == ["A", "CAP"]
    call("decode lm.nw set.npz --n-best 3 --weight 0 -o lists.tsv")
    assert call("rescore lm.nw lists.tsv --weight 0") == ["1\tTHE CAP", "2\tA CAP"]

    (tmp_path / "clips").mkdir()
    for name, frames in zip("ab", batch, strict=True):
        np.save(f"clips/{name}.npy", frames)
    write("refs", "b a cap\na the cat\n")
    write("hot.txt", "\ufeffthe cap\r\n\r\n")
    write("vocab.json", json.dumps({label: at for at, label in enumerate(LETTERS)}))
    write("tokens.txt", "".join(f"{label} {at}\n" for at, label in enumerate(LETTERS)))
    assert call("decode lm.nw clips --labels vocab.json --ids --references refs") == [
        "a\tTHE CAT",
        "b\tA CAP",
    ]
    assert call("decode lm.nw clips/a.npy --labels tokens.txt --hotwords hot.txt") == ["THE CAP"]
    np.save("objects.npy", np.array(batch, object))
    np.savez("short.npz", logits=batch[0], lengths=[3])
    for arguments, message in {
        "objects.npy": "never unpickled",
        "refs": "no NumPy file",
        "short.npz": "do not fit",
        "clips": "--labels",
    }.items():
        call(f"decode lm.nw {arguments}", status=1)
        assert message in caplog.text


def test_the_development_set_keeps_its_own_texts(english, say, call, write):
    english.save("lm.nw")
    for name, text in {"dev": "the cat", "test": "a cap"}.items():
        np.savez(
            f"{name}.npz",
            logits=[say(text)] * 2,
            labels=LETTERS,
            **{"texts": [text] * 2} if name == "dev" else {},
        )
    write("refs", "1 a cap\n2 a cap\n")
    report = json.loads(call("decode lm.nw test.npz --dev dev.npz --references refs --json")[0])
    assert report["wer"]["with_model"] == report["dev_wer"]["with_model"] == 0
    call("decode lm.nw dev.npz --dev test.npz --references refs", status=1)
    np.savez("other.npz", logits=say("a"), labels=LETTERS[::-1], texts=["a"])
    call("decode lm.nw test.npz --dev other.npz", status=1)


def test_hotwords_keep_their_case_where_labels_have_it(spoken):
    labels, model = ["", *" WZSemortk"], nextword.train_ngram(lines=["We met Tom"])
    frames = spoken([*map(labels.index, "We met "), (4, 3), *map(labels.index, "ork")], len(labels))
    assert CtcDecoder(labels, model, hotwords=["Zork"]).decode(frames) == "We met Zork"


@pytest.mark.parametrize(
    "content",
    ["<unk>\t0\n▁a\t-1.5\nb\t-2e0\n", "<blk> 0\n  1\nb 2\n#0 3\n", "<pad>\r\n|\r\nb\r\n  \r\n"],
)
def test_label_files(content, write, spoken):
    decoder = CtcDecoder(
        read_labels(write("labels", content)), nextword.train_ngram(lines=["ab b"])
    )
    assert decoder.decode(spoken([1, 2], 3)) in ("ab", "b")


@pytest.mark.parametrize("number", ["1e999", "1.2.3", "9" * 400])
def test_a_label_with_an_impossible_number_is_only_text(number, write):
    assert read_labels(write("labels", f"a 0\nb {number}\n")) == ["a 0", f"b {number}"]
