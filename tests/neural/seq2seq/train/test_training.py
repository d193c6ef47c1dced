import json
import pickle

import numpy as np
import pytest
import sacrebleu

import nextword
from helpers import reversal_pairs, same_arrays
from nextword import NextwordError
from nextword.demo.dates import date_pairs
from nextword.neural.seq2seq.evaluation import compare
from nextword.neural.seq2seq.train.data import prepare
from nextword.neural.seq2seq.train.task import TranslationTask
from nextword.records.options import PairOptions
from nextword.records.pairs import read_pairs

PAIRS = reversal_pairs(0, 200, "abcdefgh")
QUICK = {"tokenizer": "whitespace", "epochs": 1, "hidden": 16, "device": "cpu"}


@pytest.mark.slow
def test_it_learns_to_rewrite_dates():
    pairs = date_pairs(3100, seed=1)
    model = nextword.train_seq2seq(lines=pairs[100:], tokenizer="chars", epochs=5)
    written, wanted = zip(*pairs[:100], strict=True)
    assert sum(map(str.__eq__, model.translate(written), wanted)) >= 97


@pytest.mark.slow
def test_case_chinese_line_breaks_and_indentation_survive(write):
    pairs = [
        ("Count to two.", "for i in range(2):\n    if i:\n\n\t\tprint(i)"),
        ("Greet Tom, please!", "你好，Tom！"),
        ("我喜欢深度学习。", "I like deep learning."),
    ]
    lines = (json.dumps({"in": source, "out": target}) + "\n" for source, target in pairs)
    model = nextword.train_seq2seq(write("pairs.jsonl", "".join(lines)))
    sources, targets = zip(*pairs, strict=True)
    assert model.translate(sources) == list(targets)


@pytest.mark.slow
def test_german_to_english(data):
    files = {
        part: [data / f"multi30k/{part}.{side}" for side in ("de", "en")]
        for part in ("train", "val")
    }
    model = nextword.train_seq2seq(*files["train"], epochs=1, hidden=128)
    assert model.history["corpus"]["pairs"] + model.history["corpus"]["held_out"] == 29_000
    assert model.evaluate(*files["val"], lowercase=True).bleu > 28


def test_saving_and_pickling_keep_the_model(unsure, tmp_path):
    unsure.save(tmp_path / "model.nw")
    for copy in (nextword.load(tmp_path / "model.nw"), pickle.loads(pickle.dumps(unsure))):
        copy.use_device("cpu")
        assert copy.n_best(["a b c"]) == unsure.n_best(["a b c"])
        assert copy.info() == unsure.info()


def test_validation_shares_no_source_with_training():
    pairs = [(spell(f"line {n}"), spell("x")) for n in range(300) for spell in (str, str.upper)]
    options = nextword.Seq2seqOptions(tokenizer="chars")
    data = prepare(read_pairs(None, None, pairs, PairOptions()), None, options, None)
    train, valid = (
        {data.codec.decode(part.sources[at]).lower() for at in range(len(part.sources))}
        for part in (data.train, data.valid)
    )
    assert (len(train), len(valid), train & valid) == (288, 12, set())


def test_bad_pairs_are_dropped_whole_and_counted(caplog):
    bad = [("a", " "), ("", "A"), ("a " * 21, "A"), ("a", "A" * 5000)]
    options = QUICK | {"max_length": 20, "valid_lines": PAIRS[:9]}
    model = nextword.train_seq2seq(lines=bad[:2] + PAIRS + bad[2:], **options)
    assert "Of 204 pairs, dropped 2 with a blank side and 2 with more than 20" in caplog.text
    assert same_arrays(model, nextword.train_seq2seq(lines=PAIRS, **options))


def test_swap_is_kept_for_files_of_pairs(write):
    path = write("pairs.tsv", "".join(f"{source}\t{target}\n" for source, target in PAIRS))
    model = nextword.train_seq2seq(path, valid=path, swap=True, **QUICK)
    assert model.translate(["A B"])[0].islower()
    turned = [pair[::-1] for pair in PAIRS]
    assert model.evaluate(path) == model.evaluate(lines=turned)
    sides = [
        write(f"{at}.txt", "\n".join(side)) for at, side in enumerate(zip(*turned, strict=True))
    ]
    assert model.evaluate(path) == model.evaluate(*sides)
    from_lines = nextword.train_seq2seq(lines=PAIRS, swap=True, **QUICK)
    assert from_lines.evaluate(lines=PAIRS) == from_lines.evaluate(path)
    assert model.score(path)["log_prob"] == pytest.approx(model.log_probs(turned))
    assert model.evaluate(path).perplexity == pytest.approx(np.exp(model.history["valid_loss"]))


def test_a_resumed_run_ends_with_the_same_weights(tmp_path, monkeypatch):
    options = QUICK | {"lines": PAIRS, "epochs": 3, "dropout": 0.2, "tokenizer": "subword"}
    unbroken, loss = nextword.train_seq2seq(**options), TranslationTask.loss

    def interrupted(task, step, random):
        if step == task.steps_per_epoch + 3:
            raise KeyboardInterrupt
        return loss(task, step, random)

    with monkeypatch.context() as patch:
        patch.setattr("nextword.storage.checkpoints.Checkpoints.is_due", lambda _: True)
        patch.setattr(TranslationTask, "loss", interrupted)
        with pytest.raises(KeyboardInterrupt):
            nextword.train_seq2seq(checkpoint=tmp_path / "run.nw", **options)
    assert nextword.load(tmp_path / "run.nw").translate(["a"])
    with pytest.raises(NextwordError, match="--swap was False"):
        nextword.train_seq2seq(checkpoint=tmp_path / "run.nw", resume=True, swap=True, **options)
    resumed = nextword.train_seq2seq(checkpoint=tmp_path / "run.nw", resume=True, **options)
    assert same_arrays(resumed, unbroken)


def test_fine_tuning_keeps_what_was_learned_and_can_write_new_tokens():
    base = nextword.train_seq2seq(lines=PAIRS, **QUICK)
    new = [("a b", "h c")] * 50
    still = nextword.train_seq2seq(lines=new, init=base, epochs=1, rate=0, device="cpu")
    rows = still.vocabulary.encode(base.vocabulary.tokens)
    assert np.array_equal(still.network.embeddings.weight[rows], base.network.embeddings.weight)
    tuned = nextword.train_seq2seq(lines=new, init=base, epochs=20, rate=0.01)
    assert tuned.translate(["a b"]) == ["h c"]


@pytest.mark.parametrize(
    ("references", "tokenizer"),
    [
        (["The cat sat on the mat.", "A dog ran off"], "13a"),
        (["猫坐在垫子上。", "Tom跑开了"], "zh"),
        (["这是我们今天在书店买的の字样书。", "他跑开了"], "zh"),
        (["The sign said 猫 and ねこ on the mat.", "A dog ran off"], "13a"),
        (["わたしは毎日パンを食べます。", "ねこがいる"], "char"),
        (["東京都知事選挙の結果発表。", "新幹線が運転再開"], "char"),
        (["ฉันใช้ Microsoft Word ทุกวัน", "ฉันกินปลา"], "char"),
        (["ຂ້ອຍກິນເຂົ້າທຸກມື້", "ສະບາຍດີ"], "char"),
        (["ខ្ញុំញ៉ាំបាយរាល់ថ្ងៃ", "សួស្តី"], "char"),
        (["ကျွန်တော်ထမင်းစားတယ်", "မင်္ဂလာပါ"], "char"),
    ],
)
def test_the_scores_are_sacrebleus(references, tokenizer):
    translations = [references[0].lower()[:-1], references[1]]
    for lowercase in (False, True):
        result = compare(translations, references, np.array([9, 2]), lowercase, 1.0, 1)
        metric = sacrebleu.BLEU(lowercase, tokenize=tokenizer)
        assert result.bleu == metric.corpus_score(translations, [references]).score
        assert result.bleu_signature == str(metric.get_signature())
        chrf = sacrebleu.CHRF(lowercase=lowercase).corpus_score(translations, [references])
        assert result.chrf == chrf.score
    short, long = result.by_length
    assert (short.longest, short.chrf, long.shortest) == (2, 100, 9)
    assert long.chrf < 100


@pytest.mark.parametrize(
    ("translation", "reference"),
    [
        ("ฉันกินข้าวทุกวัน", "ฉันกินข้าวทุกวัน"),
        ("ខ្ញុំញ៉ាំបាយ", "ខ្ញុំ\u200bញ៉ាំ\u200bបាយ"),
        ("パンをたべます", "ハ\u309aンをたへ\u3099ます"),
        ("un cafe\u0301 de plus", "un café de plus"),
    ],
)
def test_an_exact_translation_scores_100(translation, reference):
    result = compare([translation], [reference], np.array([3]), False, 1.0, 1)
    assert (result.bleu, result.chrf) == pytest.approx((100, 100))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lines": [("a", "")]}, "no pair with text on both sides"),
        ({"lines": [("a b", "A")], "max_length": 1}, "raise --max-length"),
        ({"lines": PAIRS, "valid_lines": [], "swap": True}, "no pair with text"),
        ({"lines": PAIRS, "hidden": 30}, "multiple of 4"),
        ({"lines": PAIRS, "unit": "paragraph"}, "no option 'unit'"),
        ({"source": ["a b", "c"]}, r"lines=\[\(source, target\)"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(NextwordError, match=message):
        nextword.train_seq2seq(**QUICK | options)
