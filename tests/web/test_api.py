import contextlib
import http.client
import json
import math
import socket
import time
from unittest import mock
from urllib.parse import urlsplit

import openai
import psutil
import pytest

import nextword
from helpers import command
from nextword.web import completions, limits
from nextword.web.protocol import Complete
from nextword.web.served_models import Served

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the client's word on completions


def call(url, path, body=None, **headers):
    """The status, and the answer, parsed if it is JSON."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    content = json.dumps(body) if isinstance(body, dict | list) else body
    headers = {"Content-Type": "application/json", **headers}
    connection.request("GET" if body is None else "POST", path, content, headers)
    with connection.getresponse() as response:
        answer = response.read()
    connection.close()
    is_json = response.headers["Content-Type"] == "application/json"
    return response.status, json.loads(answer) if is_json else answer.decode()


@pytest.fixture
def ask(url):
    def ask(route, **question):
        status, answer = call(url, f"/api/{route}", question)
        assert status == 200, answer
        return answer

    return ask


@pytest.fixture
def client(url):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0) as client:
        yield client


@pytest.mark.parametrize(
    ("model", "typed", "result"),
    [
        ("words", "The students opened their ", "The students opened their books "),
        ("words", "The students opened their ex", "The students opened their exams "),
        ("words", "The students opened their books,", "The students opened their books, and "),
        ("words", "The students opened their exams.", "The students opened their exams.\n"),
        ("words", "opened their books ", "opened their books, "),
        ("words", "我们喜欢", "我们喜欢学习"),
        ("chars", "The stu", "The students "),
        ("chars", "The students ", "The students opened "),
        ("chars", "我们喜欢", "我们喜欢学"),
    ],
)
def test_accepting_a_suggestion_reads_naturally(ask, model, typed, result):
    best = ask("suggest", model=model, text=typed)[0]
    assert typed[: len(typed) - best["delete"]] + best["insert"] == result


def test_answers_are_the_librarys(ask, folder):
    words, vectors, reverse = (
        nextword.load(folder / f"{name}.nw") for name in ("words", "vectors", "reverse")
    )
    found = ask("suggest", text="The students ", top=3)
    assert [(each["token"], each["probability"]) for each in found] == words.predict(
        "The students", 3
    )
    text = "The king  opened a zebra.\n\n我们学习"
    reading = ask("read", text=text)
    assert "".join(each["text"] for each in reading["tokens"]) == text + "\n"
    assert reading["perplexity"] == pytest.approx(words.evaluate(lines=[text]).perplexity)
    near = ask("similar", positive=["king", "a"], negative=["man"], top=4)
    assert [tuple(each.values()) for each in near] == vectors.most_similar(
        ["king", "a"], ["man"], 4
    )
    assert [each["word"] for each in ask("map", words=["king"], count=5)] == list(
        vectors.word_map("king", 5)
    )
    found = ask("translate", text="a b c", count=2)
    assert found == [
        {"missing": []} | each.to_dict() for each in reverse.n_best(["a b c"], 2, attention=True)[0]
    ]


def test_models_are_described_without_their_paths(url, folder):
    cards = {card["name"]: card for card in call(url, "/api/models")[1]}
    assert list(cards["lstm"]["curves"]) == ["training", "validation"]
    assert cards["words"]["curves"] == {}
    assert cards["lstm"]["bytes"] == pytest.approx((folder / "lstm.nw").stat().st_size, rel=0.3)
    assert folder.name not in json.dumps(cards)
    paths = call(url, "/openapi.json")[1]["paths"]
    assert {"/api/suggest", "/api/translate", "/v1/completions", "/v1/models"} <= paths.keys()


@pytest.mark.parametrize("name", ["words", "lstm", "chars"])
def test_the_openai_client(client, folder, name):
    model, asked = nextword.load(folder / f"{name}.nw"), {"model": name, "prompt": "The", "seed": 3}
    assert name in [each.id for each in client.models.list()]
    plain = client.completions.create(**asked, max_tokens=30, n=2)
    expected = model.generate_many(2, "The", seed=3, max_tokens=30)
    assert ["The" + choice.text for choice in plain.choices] == expected

    asked |= {"max_tokens": 3, "echo": True, "logprobs": 2}
    whole = client.completions.create(**asked)
    (choice,) = whole.choices
    scores, logprobs = model.token_log_probs(choice.text)[:-1], choice.logprobs
    assert logprobs.token_logprobs == pytest.approx([each.log_prob for each in scores], abs=1e-4)
    assert "".join(logprobs.tokens) == choice.text
    assert all(map(choice.text.startswith, logprobs.tokens, logprobs.text_offset))
    assert all(
        token in top and 2 <= len(top) <= 3
        for token, top in zip(logprobs.tokens, logprobs.top_logprobs, strict=True)
    )
    assert (choice.finish_reason, whole.usage.total_tokens) == ("length", len(scores))

    *chunks, last = client.completions.create(
        **asked, stream=True, stream_options={"include_usage": True}
    )
    assert [t for chunk in chunks for t in chunk.choices[0].logprobs.tokens] == logprobs.tokens
    assert (chunks[-1].choices[0].finish_reason, last.usage) == ("length", whole.usage)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("stop", "text"),
    [("ned th", " students ope"), ([",", "zzz"], " students opened their books"), (" s", "")],
)
def test_stop_sequences(client, stop, text, stream):
    answer = client.completions.create(
        model="words", prompt="The", temperature=0, stop=stop, stream=stream
    )
    choices = [chunk.choices[0] for chunk in answer] if stream else answer.choices
    assert ("".join(each.text for each in choices), choices[-1].finish_reason) == (text, "stop")


def test_scoring_a_batch_of_prompts(client, folder):
    prompts = ["The king met a woman.", "Zebras\r\n\r\nb\r\n", " "]
    neutral = {"frequency_penalty": 0, "best_of": 1, "stop": None, "temperature": 0}
    answer = client.completions.create(
        model="words", prompt=prompts, max_tokens=0, echo=True, logprobs=0, **neutral
    )
    assert [choice.text for choice in answer.choices] == prompts
    whole = math.fsum(
        each.log_prob
        for each in nextword.load(folder / "words.nw").token_log_probs(prompts[0])[:-1]
    )
    assert sum(answer.choices[0].logprobs.token_logprobs) == pytest.approx(whole)
    with pytest.raises(openai.NotFoundError, match="Choose from: words, lstm"):
        client.completions.create(model="/etc/passwd", prompt="a")


def test_a_null_stream_option_is_its_default(client):
    chunks = client.completions.create(
        model="words", prompt="The", stream=True, stream_options={"include_usage": None}
    )
    assert {chunk.usage for chunk in chunks} == {None}


@pytest.mark.parametrize("echo", [False, True])
def test_a_prompt_is_scored_once_for_all_its_choices(model, echo):
    prompts = ["w0 w1", "w2"]
    question = Complete(prompt=prompts, n=3, max_tokens=0, echo=echo, logprobs=2)
    job = completions._CompletionJob(Served("model", model), question)
    with mock.patch.object(model, "states_before", wraps=model.states_before) as states_before:
        answer = job.completion(job.steps(), job.usage)
    assert states_before.call_count == len(prompts) * echo
    texts = [prompt * echo for prompt in prompts for _ in range(3)]
    assert [(each.index, each.text) for each in answer.choices] == list(enumerate(texts))
    assert answer.choices[2].logprobs == answer.choices[0].logprobs
    assert answer.usage.total_tokens == 3


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/api/suggest", {"text": "a" * (limits.TEXT_CHARACTERS + 1)}, 400, "the limit is 10,000"),
        ("/api/suggest", {"text": "a" * limits.BODY_BYTES}, 413, "limit is 262,144 bytes"),
        ("/api/suggest", {"top": 0}, 400, "'top'"),
        ("/api/suggest", {"txet": ""}, 400, "'txet'"),
        ("/api/suggest", {"text": "\ud800"}, 400, "'text'"),
        ("/api/suggest", "{", 400, "JSON object"),
        ("/api/suggest", b"\xff", 400, "body"),
        ("/api/suggest", [], 400, "JSON object"),
        ("/api/suggest", {"model": "vectors"}, 404, "no language model named 'vectors'"),
        ("/api/similar", {"positive": ["kingg"]}, 400, "Did you mean 'king'"),
        ("/api/similar", {}, 400, "Give a word"),
        ("/api/map", {"count": 501}, 400, "500"),
        ("/api/translate", {"text": "a", "beam": limits.BEAM + 1}, 400, "'beam'"),
        ("/v1/completions", {"max_tokens": limits.NEW_TOKENS + 1}, 400, "4096"),
        ("/v1/completions", {"prompt": ["a", "b"], "n": 9}, 400, "up to 16"),
        ("/v1/completions", {"prompt": [1, 2]}, 400, "not token ids"),
        ("/v1/completions", {"presence_penalty": 1}, 400, "'presence_penalty'"),
        ("/v1/completions", '{"temperature": NaN}', 400, "'temperature'"),
        ("/v1/completions", {"n": 9, "max_tokens": 4096, "logprobs": 20}, 400, "500,000"),
        ("/v1/chat/completions", {}, 404, "Use /v1/completions"),
        ("/api/translate", {"text": "a " * 151}, 400, "151 tokens"),
        ("/api/translate", {"text": "a\xa0" * 151}, 400, "151 tokens"),
        ("/api/similar", {"positive": ["a" * 201]}, 400, "The word has 201 characters"),
        ("/v1/models/team/news", None, 404, "no language model named 'team/news'"),
        ("/api/similar", {"positive": ["KING"]}, 400, "Did you mean 'king'?"),
        ("/page/../app.py", None, 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(url, path, body, status, message):
    found, answer = call(url, path, body)
    assert found == status
    assert message in answer["error"]["message"]


def test_a_body_of_no_stated_length_is_limited_too(url):
    assert call(url, "/api/suggest", iter([b" " * limits.BODY_BYTES, b"{}"]))[0] == 413


def test_the_host_header_is_checked(url):
    assert call(url, "/api/models", Host="rebound.example")[0] == 400
    assert call(url, "/", Host="localhost.example")[0] == 400
    assert call(url, "/api/models", Host="localhost:1234")[0] == 200


def test_a_token_guards_every_answer(serving):
    with serving("words.nw", "--token", "open-sesame") as (url, _):
        routes = call(url, "/openapi.json")[1]["paths"]
        for path, methods in routes.items():
            body = {} if "post" in methods else None
            assert call(url, path, body)[0] == 401
            assert call(url, path, body, Authorization="Bearer open-sésame")[0] == 401
        assert call(url, "/api/suggest", {}, Authorization="Bearer open-sesame")[0] == 200


def test_it_will_not_start_unsafely_or_on_a_taken_port(folder, url, monkeypatch):
    monkeypatch.delenv("NEXTWORD_TOKEN", raising=False)
    with pytest.raises(nextword.NextwordError, match="needs a token"):
        nextword.serve(folder / "words.nw", host="0.0.0.0")
    with pytest.raises(nextword.NextwordError, match="8 or more"):
        nextword.serve(folder / "words.nw", token="abc")
    result = command("serve", folder / "words.nw", "--port", urlsplit(url).port)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "it is in use. Choose another --port" in result.stderr


def start_a_long_generation(url, stream):
    """Some seconds of work."""
    question = {
        "n": limits.CHOICES,
        "max_tokens": limits.NEW_TOKENS,
        "top_p": 0.9,
        "stream": stream,
    }
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    connection.request(
        "POST", "/v1/completions", json.dumps(question), {"Content-Type": "application/json"}
    )
    return connection


@pytest.mark.parametrize("stream", [False, True])
def test_a_generation_stops_when_its_client_leaves_or_the_server_stops(serving, stream):
    def seconds_worked():
        return sum(psutil.Process(process.pid).cpu_times()[:2])

    def wait_for_work():
        """By the server's own processor time, which a busy machine does not change."""
        begun, deadline = seconds_worked(), time.monotonic() + 30
        while seconds_worked() < begun + 0.1:
            assert time.monotonic() < deadline
            time.sleep(0.01)

    with serving("chars.nw") as (url, process):
        with contextlib.closing(start_a_long_generation(url, stream)):
            wait_for_work()
            assert call(url, "/api/suggest", {})[0] == 200
        assert call(url, "/api/read", {"text": "a"})[0] == 200  # behind any turn still under way
        before = seconds_worked()
        time.sleep(0.5)
        assert seconds_worked() - before < 0.05
        with contextlib.closing(start_a_long_generation(url, stream)) as connection:
            wait_for_work()
            process.terminate()
            answer = connection.getresponse().read()
            assert b"[DONE]" not in answer if stream else b"is stopping" in answer
        process.wait(10)


def test_connections_that_send_no_request_are_closed(url):
    address = "127.0.0.1", int(url.rpartition(":")[2])
    starts = (
        b"",
        b"GET / HT",
        b"POST /api/read HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n",
    )
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address, 60)) for _ in starts]
        for connection, start in zip(idle, starts, strict=True):
            connection.sendall(start)
        assert [connection.recv(1) for connection in idle] == [b""] * 3


def test_an_echo_has_a_last_token_even_if_the_text_ends_at_once(url):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
    prompt = "The students opened their exams."
    asked = {"model": "words", "prompt": prompt, "max_tokens": 1, "temperature": 0, "logprobs": 1}
    (choice,) = client.completions.create(**asked, echo=True).choices
    assert (choice.text, choice.logprobs.tokens[-2:]) == (prompt, [".", ""])
    assert -1 < choice.logprobs.token_logprobs[-1] < 0
