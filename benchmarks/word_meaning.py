"""Compare subword vectors, fastText's files and phrases with gensim, on a tokenised file."""

import argparse
import tempfile
from pathlib import Path

import nextword
from benchmarks.harness import NEXTWORD, Table, fresh, run, run_python

TRAIN_GENSIM = """
import os, sys
from gensim.models.fasttext import FastText, save_facebook_model
workers = len(os.sched_getaffinity(0))
model = FastText(corpus_file=sys.argv[1], sg=1, epochs=3, alpha=0.05, sample=1e-4, workers=workers)
save_facebook_model(model, sys.argv[2])
"""
OPEN_GENSIM = """
import sys
from gensim.models.fasttext import load_facebook_vectors
print(*(word for word, _ in load_facebook_vectors(sys.argv[1]).most_similar(sys.argv[2])))
"""
PHRASES_GENSIM = """
import sys
from gensim.models.phrases import Phrases
lines = lambda: map(str.split, open(sys.argv[1], encoding="utf-8"))
phrases = Phrases(lines()).freeze()
print(len(phrases.phrasegrams), sum(map(len, phrases[lines()])))
"""
PHRASES_OURS = """
import sys
from nextword.records.source import Source
from nextword.text.corpus.encoded import encode_corpus
from nextword.text.options import PhraseOptions
options = PhraseOptions(tokenizer="whitespace", phrases=True, min_count=1)
corpus = encode_corpus(Source(sys.argv[1], None, options), options)
print(corpus.tokenizer.phrases.count(0) // 2, corpus.counts[3:].sum())
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("analogies", type=Path)
    parser.add_argument("pairs", type=Path, nargs="+", help="files of scored word pairs")
    parser.add_argument("--word", default="kingdoms", help="the query")
    arguments, table = parser.parse_args(), Table("gensim")
    training = [*NEXTWORD, "train", "vectors", arguments.corpus, "--tokenizer", "whitespace"]
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.nw"), Path(folder, "theirs.bin")
        other = run_python(TRAIN_GENSIM, arguments.corpus, theirs)
        for _ in range(3):
            mine = run(*training, "--char-ngrams", 3, 6, "--epochs", 3, "-o", fresh(ours))
            table.add("Subword skip-gram, 3 epochs", mine.seconds, other.seconds)
        table.add("Its file", ours.stat().st_size / 1e6, theirs.stat().st_size / 1e6, "MB")
        for _ in range(3):
            mine = run(*NEXTWORD, "similar", theirs, arguments.word)
            other = run_python(OPEN_GENSIM, theirs, arguments.word)
            assert mine.output.split()[1::2] == other.output.split()
            table.add("Opening fastText's .bin, and one query", mine.seconds, other.seconds)
        other = run_python(PHRASES_GENSIM, arguments.corpus)
        for _ in range(3):
            mine = run_python(PHRASES_OURS, arguments.corpus)
            table.add("Learning and applying phrases", mine.seconds, other.seconds)
        table.print()
        print("Phrases, and tokens once joined:", mine.output.split(), other.output.split())
        for path in (ours, theirs):
            vectors = nextword.load(path)
            scores = [vectors.evaluate(arguments.analogies, restrict_vocab=30_000).accuracy]
            scores += [vectors.evaluate(file).spearman for file in arguments.pairs]
            print(path.stem, *(f"{score:.3f}" for score in scores))


if __name__ == "__main__":
    main()
