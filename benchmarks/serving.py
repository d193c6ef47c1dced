"""Measure the latency of suggestions, and the growth of the server's memory, under load.

    python -m benchmarks.serving test.txt ngram.nw [other models...]

Eight clients each send a new request as soon as they get a response. Each request has a random
prefix of a line, as if partly typed. Then they send 10,000 requests of every kind that the models
support.
"""

import argparse
import http.client
import json
import random
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import NEXTWORD

CLIENTS, SUGGESTIONS, MIXED = 8, 8000, 10_000
Request = tuple[str, dict[str, object]]


def send_all(address: str, requests: Iterator[Request] | list[Request]) -> list[float]:
    """Return the time of each request in milliseconds. A failed request ends the benchmark."""
    connection, times = http.client.HTTPConnection(address), []
    for path, question in requests:
        started = time.perf_counter()
        connection.request(
            "POST", path, json.dumps(question).encode(), {"Content-Type": "application/json"}
        )
        response = connection.getresponse()
        answer = response.read()
        assert response.status == 200, (path, question, answer)
        times.append(1000 * (time.perf_counter() - started))
    return times


def share_out(address: str, requests: list[Request]) -> list[float]:
    with ThreadPoolExecutor(CLIENTS) as pool:
        shares = [requests[client::CLIENTS] for client in range(CLIENTS)]
        return [own for times in pool.map(send_all, [address] * CLIENTS, shares) for own in times]


def latency(address: str, typed: list[str]) -> None:
    def measure(title: str) -> None:
        started = time.perf_counter()
        times = share_out(
            address, [("/api/suggest", {"text": text}) for text in typed[:SUGGESTIONS]]
        )
        median, slow = np.percentile(times, [50, 95])
        rate = len(times) / (time.perf_counter() - started)
        print(
            f"{title}: median {median:.1f} ms, 95th percentile {slow:.1f} ms, {rate:,.0f} a second"
        )

    measure("Suggestions")
    done = threading.Event()
    # At this high temperature, a text rarely ends early.
    question = {"max_tokens": 4096, "temperature": 5, "stream": True}
    writing = (("/v1/completions", question) for _ in iter(done.is_set, True))
    with ThreadPoolExecutor(1) as pool:
        generations = pool.submit(send_all, address, writing)
        measure("While a long text is generated")
        done.set()
    print(f"  Each of those texts took {np.median(generations.result()) / 1000:.1f} s.")


def mixed_request(card: dict[str, str], text: str, words: list[str], rng: random.Random) -> Request:
    named = {"model": card["name"]}
    if card["ability"] == "translation":
        return "/api/translate", named | {"text": text[:80]}
    if card["ability"] == "vectors":
        path, key = rng.choice([("/api/similar", "positive"), ("/api/map", "words")])
        return path, named | {key: [rng.choice(words)]}
    completing = named | {
        "prompt": text,
        "logprobs": 3,
        "echo": rng.random() < 0.3,
        "stream": rng.random() < 0.5,
    }
    reading = named | {"text": text}
    return rng.choice(
        [("/api/suggest", reading), ("/api/read", reading), ("/v1/completions", completing)]
    )


def endurance(address: str, server: psutil.Process, typed: list[str]) -> None:
    def get(method: str, path: str, body: str | None = None) -> list[dict[str, str]]:
        connection = http.client.HTTPConnection(address)
        connection.request(method, path, body, {"Content-Type": "application/json"})
        return json.load(connection.getresponse())

    rng, cards = random.Random(1), [card for card in get("GET", "/api/models") if card["ability"]]
    has_vectors = any(card["ability"] == "vectors" for card in cards)
    words = [point["word"] for point in get("POST", "/api/map", "{}")] if has_vectors else []
    for done in range(0, MIXED, 1000):
        texts = rng.choices(typed, k=1000)
        share_out(address, [mixed_request(rng.choice(cards), text, words, rng) for text in texts])
        memory = server.memory_info()
        print(f"After {done + 1000:,} mixed requests: {(memory.rss - memory.shared) / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("models", nargs="+")
    given, rng = parser.parse_args(), random.Random(0)
    with given.text.open(encoding="utf-8") as file:
        typed = [line[: rng.randint(1, 120)].rstrip("\n") for line in islice(file, 20_000)]
    command = [*NEXTWORD, "serve", "--port", "0", *given.models]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://(\S+)", server.stdout.readline())[1]
            latency(address, typed)
            endurance(address, psutil.Process(server.pid), typed)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
