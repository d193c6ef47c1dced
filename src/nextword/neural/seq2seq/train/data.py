"""Preparing a translator's training and validation data from pairs of texts."""

from dataclasses import dataclass, replace

import numpy as np

from nextword.core.arrays import Array, Ints
from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.core.unicode import normalize
from nextword.neural.seq2seq.copying.learning import learn_masker
from nextword.neural.seq2seq.options import PLACEHOLDERS, Seq2seqOptions
from nextword.neural.seq2seq.sequences import Codec, Examples, tidied
from nextword.neural.seq2seq.train.survey import survey_pairs
from nextword.neural.seq2seq.train.variants import Variant, VariantMaker
from nextword.records.options import ReadOptions
from nextword.records.pairs import Pairs
from nextword.records.source import Source
from nextword.text.corpus.encoded import encode_corpus
from nextword.text.tokenizers.fitting import with_spacing_of
from nextword.text.vocabulary import END

_HELD_OUT_SHARE, _MOST_HELD_OUT, _FEWEST_HELD_OUT = 0.04, 1000, 5
_MOST_CHARACTERS_IN_A_TOKEN = 50


@dataclass(frozen=True)
class PairData:
    codec: Codec
    """The first `outputs` tokens of its vocabulary are those that occur in targets."""
    outputs: int
    former_ids: Ints
    """Each token's id before the vocabulary was reordered."""
    train: Examples
    valid: Examples
    variants: Examples
    """Changed training pairs, which teach copying."""
    originals: Ints
    """For each variant, the index of its pair in `train`."""
    by_sentence: bool
    """Whether each source is one sentence, and its target is its translation."""
    report: dict[str, int]


def prepare(
    given: Pairs, valid: Pairs | None, options: Seq2seqOptions, known: tuple[Codec, int] | None
) -> PairData:
    """`known` is the codec of a model to fine-tune, and its number of outputs."""
    given.show_first()
    pairs = given.without_blanks()
    blank = len(given) - len(pairs)
    # Drop very long texts first, so that they do not use up the vocabulary.
    longest = _MOST_CHARACTERS_IN_A_TOKEN * options.max_length
    sides = zip(pairs.sources, pairs.targets, strict=True)
    pairs = pairs.select(max(map(len, pair)) <= longest for pair in sides)
    if not pairs:
        raise _all_too_long(pairs, options)
    held_out = None
    if valid is None:
        pairs, held_out = _hold_out(pairs, options.seed)
    else:
        valid.show_first()
    survey = survey_pairs(pairs, options.seed)
    codec = known[0] if known else _fitted_codec(pairs, options)
    has_placeholders = all(each in codec.vocabulary for each in PLACEHOLDERS)
    sources, targets = (
        [normalize("NFC", tidied(text)) for text in side] for side in (pairs.sources, pairs.targets)
    )
    masker, keeps_names = learn_masker(sources, targets, survey.can_teach_copying, has_placeholders)
    if not known or not has_placeholders:  # A trained network expects its own masking.
        codec = replace(codec, masker=masker)
    train, kept = _examples(pairs, codec, options)
    variants: list[Variant] = []
    if survey.can_teach_copying and codec.masker.rules.has_placeholders:
        tidy = replace(pairs, sources=sources, targets=targets).select(kept)
        maker = VariantMaker(tidy, survey.links, codec.masker, keeps_names, options.seed)
        variants += maker.variants()
    varied = Examples(
        codec.encode([each.source for each in variants]),
        codec.encode([each.target for each in variants]),
    )
    checked = valid.without_blanks() if valid is not None else held_out
    validation = _examples(checked, codec, options)[0] if checked else train

    is_output = np.arange(len(codec.vocabulary)) < (known[1] if known else END + 1)
    is_output[train.targets.ids] = True
    if is_output.sum() == END + 1:
        raise NextwordError("No word of the targets is in the vocabulary. Lower --min-count.")
    is_output[varied.targets.ids] = is_output[codec.placeholder_ids] = True
    former_ids = np.argsort(~is_output, kind="stable")
    new_ids = np.argsort(former_ids).astype(np.int32)
    report = {
        "pairs": len(train.sources),
        "dropped_blank": blank,
        "dropped_long": len(given) - blank - len(held_out or ()) - len(train.sources),
        "held_out": len(held_out or ()),
    }
    _report_drops(report, len(given), options)
    if valid and (dropped := len(valid) - len(validation.sources)):
        log.warning(f"Dropped {dropped:,} blank or long pairs of {len(valid):,} for validation.")
    return PairData(
        codec=replace(codec, vocabulary=codec.vocabulary.select(former_ids)),
        outputs=int(is_output.sum()),
        former_ids=former_ids,
        train=train.renumbered(new_ids),
        valid=validation.renumbered(new_ids),
        variants=varied.renumbered(new_ids),
        originals=np.array([each.original for each in variants], np.int64),
        by_sentence=survey.is_translation and survey.has_single_sentences,
        report=report,
    )


def _hold_out(pairs: Pairs, seed: int) -> tuple[Pairs, Pairs | None]:
    """Hold out pairs by source, so that no validation source also occurs in training."""
    normalised = (normalize("NFKC", text) for text in pairs.sources)
    keys = [" ".join(text.casefold().split()) for text in normalised]
    distinct = list(dict.fromkeys(keys))
    count = min(int(_HELD_OUT_SHARE * len(distinct)), _MOST_HELD_OUT)
    if count < _FEWEST_HELD_OUT:
        log.info("There are too few sources to hold any out, so they serve for validation too.")
        return pairs, None
    chosen = {distinct[at] for at in np.random.default_rng(seed).permutation(len(distinct))[:count]}
    held_out = pairs.select(key in chosen for key in keys)
    log.info(f"Holding out {len(held_out):,} pairs for validation.")
    return pairs.select(key not in chosen for key in keys), held_out


def _fitted_codec(pairs: Pairs, options: Seq2seqOptions) -> Codec:
    corpus = encode_corpus(Source(None, [*pairs.sources, *pairs.targets], ReadOptions()), options)
    return Codec(with_spacing_of(corpus.tokenizer, pairs.targets), corpus.vocabulary)


def _examples(pairs: Pairs, codec: Codec, options: Seq2seqOptions) -> tuple[Examples, Array]:
    """The pairs that are short enough, and a flag for each pair that tells which they are."""
    sources, targets = codec.encode_pairs(pairs.sources, pairs.targets)
    fits = np.maximum(sources.lengths, targets.lengths) - 1 <= options.max_length
    if not fits.any():
        raise _all_too_long(pairs, options)
    return Examples(sources.select(fits), targets.select(fits)), fits


def _all_too_long(pairs: Pairs, options: Seq2seqOptions) -> NextwordError:
    return NextwordError(
        f"Every pair in {pairs.name} has more than {options.max_length} tokens on a side. "
        "Cut the texts into sentences, or raise --max-length."
    )


def _report_drops(report: dict[str, int], total: int, options: Seq2seqOptions) -> None:
    if report["dropped_blank"] or report["dropped_long"]:
        log.warning(
            f"Of {total:,} pairs, dropped {report['dropped_blank']:,} with a blank side and "
            f"{report['dropped_long']:,} with more than {options.max_length} tokens (--max-length)."
        )
