"""Compare writing, querying and converting KenLM's binary files with KenLM's own programs."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.harness import NEXTWORD, Table, fresh, run
from benchmarks.ngram import query_perplexity, training


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--recover", action="store_true", help="also convert back to ARPA")
    given, table = parser.parse_args(), Table("KenLM")
    with tempfile.TemporaryDirectory() as folder:
        arpa, probing, ours, trie = (
            Path(folder, name) for name in ("a.arpa", "a", "b.klm", "c.klm")
        )
        lmplz = run(
            "lmplz", "-o", 5, "-S", "4G", "-T", folder, "--text", given.train, "--arpa", arpa
        )
        seconds = lmplz.seconds + run("build_binary", arpa, probing).seconds
        for _ in range(3):
            trained = run(*training(given.train, "-o", fresh(ours)))
            table.add("Text to a probing file", trained.seconds, seconds)
        run(*training(given.train, "-o", Path(folder, "a.nw")))
        quantised = run(*NEXTWORD, "convert", Path(folder, "a.nw"), trie, "--quantize", 8)
        table.add("A .nw file to a quantised trie", quantised.seconds, None)
        for name, path in {"a probing file": probing, "a quantised trie": trie}.items():
            for _ in range(3):
                evaluated = run(*NEXTWORD, "eval", path, given.test, "--json")
                queried = run("query", "-v", "summary", path, stdin=given.test)
                table.add(f"`eval` on {name}", evaluated.seconds, queried.seconds)
            print(name, json.loads(evaluated.output)["perplexity"], query_perplexity(queried))
        for name, path in {"A quantised trie": trie, "A probing file": probing}.items():
            if given.recover:
                converted = run(*NEXTWORD, "convert", path, fresh(arpa))
                table.add(f"{name} to ARPA", converted.seconds, None)
                table.add(f"{name} to ARPA, peak memory", converted.peak_megabytes, None, "MB")
    table.print()


if __name__ == "__main__":
    main()
