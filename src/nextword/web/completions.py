"""OpenAI's completions API, so that its clients work."""

import contextlib
import math
import time
import uuid
from collections import deque
from collections.abc import AsyncIterator, Generator, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, groupby, product
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from nextword.lm import inspection
from nextword.lm.inspection import Surprise
from nextword.lm.model import LanguageModel
from nextword.lm.options import SamplingOptions
from nextword.text.vocabulary import END, SPECIAL_TOKENS
from nextword.web import limits
from nextword.web.limits import Question, Text, Word
from nextword.web.shelf import OnShelf, Served

router = APIRouter(prefix="/v1")

_LEAST_LOG_PROB = -9999.0  # JSON has no infinity
_UNUSED = {
    "best_of": 1,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "logit_bias": {},
    "suffix": "",
}


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class StreamOptions(BaseModel):
    include_usage: bool = False


class Complete(Question):
    prompt: Annotated[
        list[Text], Field(min_length=1), BeforeValidator(_listed, Text | list[Text])
    ] = [""]
    max_tokens: int = Field(16, ge=0, le=limits.NEW_TOKENS)
    temperature: float = Field(1, ge=0, le=100)
    top_p: float = Field(1, ge=0, le=1)
    top_k: int | None = Field(None, ge=1)
    seed: int | None = None
    n: int = Field(1, ge=1)
    stop: Annotated[
        list[Word], Field(max_length=4), BeforeValidator(_listed, Word | list[Word])
    ] = []
    logprobs: int | None = Field(None, ge=0, le=limits.ALTERNATIVES)
    echo: bool = False
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    user: str = ""

    @model_validator(mode="before")
    @classmethod
    def without_defaults(cls, given: Any) -> Any:
        """Clients send null for a default, and the neutral values of what is not offered here."""
        if not isinstance(given, dict):
            return given
        return {name: own for name, own in given.items() if own not in (None, _UNUSED.get(name))}

    def sampling(self) -> SamplingOptions:
        chosen = self.model_dump(include={"max_tokens", "temperature", "top_p", "top_k"})
        return SamplingOptions(**chosen, seed=self.seed and self.seed % (1 << 64))


class Logprobs(BaseModel):
    tokens: list[str]
    token_logprobs: list[float]
    top_logprobs: list[dict[str, float]]
    text_offset: list[int]


class Choice(BaseModel):
    index: int
    text: str
    logprobs: Logprobs | None
    finish_reason: Literal["stop", "length"] | None


class Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0


class Completion(BaseModel):
    id: str
    object: Literal["text_completion"] = "text_completion"
    created: int
    model: str
    choices: list[Choice] = []
    usage: Usage | None = None


class ListedModel(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "nextword"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[ListedModel]


@router.get("/models")
async def list_models(shelf: OnShelf) -> ModelList:
    """Those that can complete a text."""
    return ModelList(
        data=[ListedModel(id=each.name) for each in shelf.served if each.ability == "language"]
    )


@router.get("/models/{name}")
async def one_model(name: str, shelf: OnShelf) -> ListedModel:
    return ListedModel(id=shelf.find(name, "language").name)


@router.post("/completions", response_model=Completion)
async def complete(
    question: Complete, shelf: OnShelf, request: Request
) -> Completion | StreamingResponse:
    """Continue each prompt to the end of its sentence. With `stream`, as server-sent events."""
    if (texts := len(question.prompt) * question.n) > limits.CHOICES:
        raise HTTPException(
            400, f"The prompts times n come to {texts:,}. Ask for up to {limits.CHOICES}."
        )
    job = _Job(shelf.find(question.model, "language"), question)
    if question.stream:
        return StreamingResponse(job.events(request), media_type="text/event-stream")
    return job.completion(await job.served.all_of(job.steps(), request), job.usage)


class _Step(NamedTuple):
    choice: int
    offset: int
    token: Surprise | None
    finish_reason: Literal["stop", "length"] | None = None


class _Job:
    def __init__(self, served: Served, question: Complete) -> None:
        self.served, self._question, self.usage = served, question, Usage()
        self._model: LanguageModel = served.model
        self._blank = Completion(
            id=f"cmpl-{uuid.uuid4().hex}", created=int(time.time()), model=served.name
        )

    async def events(self, request: Request) -> AsyncIterator[str]:
        with contextlib.suppress(HTTPException):  # the client has left
            async for steps in self.served.in_turns(self.steps(), request):
                own_steps = (own for _, own in groupby(steps, lambda step: step.choice))
                yield "".join(_event(self.completion(own, None)) for own in own_steps)
            if self._question.stream_options.include_usage:
                yield _event(self.completion([], self.usage))
            yield "data: [DONE]\n\n"

    def steps(self) -> Iterator[_Step]:
        question, usage = self._question, self.usage
        for choice, (prompt, number) in enumerate(product(question.prompt, range(question.n))):
            usage.prompt_tokens += 0 if number else len(self._model.ids_of(prompt))
            offset = 0
            for token in self._echo(prompt) if question.echo else ():
                yield _Step(choice, offset, token)
                offset += len(token.text)
            offset, count = len(prompt), 0
            drawn = inspection.write(
                self._model, prompt, question.logprobs, question.sampling(), number
            )
            for token in (until := _UntilStop(drawn, question.stop)):
                yield _Step(choice, offset, token)
                offset, count = offset + len(token.text), count + 1
            usage.completion_tokens += count
            usage.total_tokens = usage.prompt_tokens + usage.completion_tokens
            is_cut_short = count == question.max_tokens and not until.has_stopped
            yield _Step(choice, offset, None, "length" if is_cut_short else "stop")

    def completion(self, steps: Iterable[_Step], usage: Usage | None) -> Completion:
        choices = [self._choice(list(own)) for _, own in groupby(steps, lambda step: step.choice)]
        return self._blank.model_copy(update={"choices": choices, "usage": usage})

    def _echo(self, prompt: str) -> Iterable[Surprise]:
        if self._question.logprobs is None:
            return [Surprise(prompt, prompt, math.nan, False, [])]
        return inspection.read(self._model, prompt, self._question.logprobs, is_finished=False)

    def _choice(self, steps: list[_Step]) -> Choice:
        tokens, logprobs = [step.token for step in steps if step.token], None
        texts = [token.text for token in tokens]
        if self._question.logprobs is not None:
            logprobs = Logprobs(
                tokens=texts,
                token_logprobs=[max(token.log_prob, _LEAST_LOG_PROB) for token in tokens],
                top_logprobs=list(map(self._alternatives, tokens)),
                text_offset=[step.offset for step in steps if step.token],
            )
        reason = steps[-1].finish_reason
        return Choice(
            index=steps[0].choice, text="".join(texts), logprobs=logprobs, finish_reason=reason
        )

    def _alternatives(self, token: Surprise) -> dict[str, float]:
        """Spelled as they would follow a word. The token itself is always among them."""
        found = {
            self._spelled(guess): math.log(share)
            for guess, share in token.guesses
            if guess != token.token and share > 0
        }
        found[token.text] = max(token.log_prob, _LEAST_LOG_PROB)
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    def _spelled(self, token: str) -> str:
        if token == SPECIAL_TOKENS[END]:
            return "\n"
        return list(self._model.tokenizer.render(["a", token]))[1] or token


class _UntilStop:
    """The tokens up to a stop sequence. Any that might be a part of one are held back."""

    def __init__(self, tokens: Iterable[Surprise], stops: list[str]) -> None:
        self._tokens, self._stops, self.has_stopped = tokens, list(filter(None, stops)), False

    def __iter__(self) -> Generator[Surprise, None, None]:
        held: deque[Surprise] = deque()
        longest = max(map(len, self._stops), default=0)
        for token in self._tokens:
            held.append(token)
            text = "".join(each.text for each in held)
            if places := [text.index(stop) for stop in self._stops if stop in text]:
                self.has_stopped, starts = (
                    True,
                    accumulate((len(each.text) for each in held), initial=0),
                )
                for each, start in zip(held, starts, strict=False):
                    if start < min(places):
                        yield replace(each, text=each.text[: min(places) - start])
                return
            while held and len(text := text[len(held[0].text) :]) >= longest - 1:
                yield held.popleft()
        yield from held


def _event(completion: Completion) -> str:
    return f"data: {completion.model_dump_json()}\n\n"
