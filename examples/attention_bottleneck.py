"""Show the encoder-decoder bottleneck by training for the same time with and without attention.

    python examples/attention_bottleneck.py train.de train.en test.de test.en --time 2m

Without attention, all that the decoder knows of a source is one vector of a fixed size. The
longer the source, the more of it is lost.
"""

import argparse

import nextword


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", nargs=2, help="the source and the target file to learn from")
    parser.add_argument("test", nargs=2, help="the source and the target file to measure on")
    parser.add_argument("--time", default="2m", help="for each of the two models")
    arguments = parser.parse_args()

    nextword.show_progress()
    attentive, plain = (
        nextword.train_seq2seq(*arguments.train, time=arguments.time, attention=attention).evaluate(
            *arguments.test, lowercase=True
        )
        for attention in (True, False)
    )
    print(f"{'source tokens':<14}{'BLEU with':>10}{'without':>10}{'kept':>8}")
    rows = {
        f"{band.shortest} to {band.longest}": (band, other)
        for band, other in zip(attentive.by_length, plain.by_length, strict=True)
    }
    for name, (first, second) in (rows | {"all": (attentive, plain)}).items():
        kept = second.bleu / first.bleu if first.bleu else float("nan")
        print(f"{name:<14}{first.bleu:>10.1f}{second.bleu:>10.1f}{kept:>8.0%}")


if __name__ == "__main__":
    main()
