"""OpenAI's completions API, so that its clients work."""

import contextlib
import math
import time
import uuid
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, groupby, tee
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import StreamingResponse

from nextword.lm import inspection
from nextword.lm.inspection import Surprise
from nextword.lm.interface import State
from nextword.lm.model import LanguageModel
from nextword.text.vocabulary import END, SPECIAL_TOKENS
from nextword.web.protocol import (
    Choice,
    Complete,
    Completion,
    FinishReason,
    ListedModel,
    Logprobs,
    ModelList,
    Usage,
)
from nextword.web.served_models import AllModels, Served

router = APIRouter(prefix="/v1")

_LEAST_LOG_PROB = -9999.0  # JSON has no infinity


@router.get("/models")
async def list_models(served_models: AllModels) -> ModelList:
    """Those that can complete a text."""
    return ModelList(
        data=[
            ListedModel(id=each.name) for each in served_models.served if each.ability == "language"
        ]
    )


@router.get("/models/{name:path}")
async def one_model(name: str, served_models: AllModels) -> ListedModel:
    return ListedModel(id=served_models.find(name, "language").name)


@router.post("/chat/completions", include_in_schema=False)
async def chat() -> None:
    raise HTTPException(404, "These models continue text, and do not chat. Use /v1/completions.")


@router.post("/completions", response_model=Completion)
async def complete(
    question: Complete, served_models: AllModels, request: Request
) -> Completion | StreamingResponse:
    """Continue each prompt to the end of its sentence. With `stream`, as server-sent events."""
    question.check_size()
    job = _CompletionJob(served_models.find(question.model, "language"), question)
    if question.stream:
        return StreamingResponse(job.events(request), media_type="text/event-stream")
    return job.completion(await job.served.all_of(job.steps(), request), job.usage)


class _Step(NamedTuple):
    """Some text that a choice gains. If it is a token with log-probabilities, it has those too."""

    choice: int
    text: str
    finish_reason: FinishReason | None = None
    offset: int = 0
    alternatives: dict[str, float] | None = None


class _CompletionJob:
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
        question, model = self._question, self._model
        for place, prompt in enumerate(question.prompt):
            prompt_tokens, start = len(model.ids_of(prompt)), model.state_after(prompt)
            self.usage.prompt_tokens += prompt_tokens
            # Lazy, so the prompt is scored only if it is echoed, and once for all its choices.
            reading = inspection.read(model, prompt, question.logprobs or 0, is_finished=False)
            for number, echoed in enumerate(tee(reading, question.n)):
                choice = place * question.n + number
                if question.echo and question.logprobs is not None and prompt_tokens:
                    yield from self._steps_of(echoed, choice, "")
                elif question.echo:
                    yield _Step(choice, prompt)
                yield from self._written(prompt, start, number, choice)

    def _written(self, prompt: str, start: State, number: int, choice: int) -> Iterator[_Step]:
        question, count = self._question, 0
        options = question.sampling()
        drawn = inspection.write(self._model, prompt, start, question.logprobs, options, number)
        for step in self._steps_of(until := _UntilStop(drawn, question.stop), choice, prompt):
            count += 1
            yield step
        self.usage.completion_tokens += count
        self.usage.total_tokens = self.usage.prompt_tokens + self.usage.completion_tokens
        is_cut_short = count == question.max_tokens and not until.has_stopped
        yield _Step(choice, "", "length" if is_cut_short else "stop")

    def completion(self, steps: Iterable[_Step], usage: Usage | None) -> Completion:
        choices = [self._choice(list(own)) for _, own in groupby(steps, lambda step: step.choice)]
        return self._blank.model_copy(update={"choices": choices, "usage": usage})

    def _steps_of(self, tokens: Iterable[Surprise], choice: int, before: str) -> Iterator[_Step]:
        offset, last = len(before), before[-1:]
        is_measured = self._question.logprobs is not None
        for token in tokens:
            alternatives = self._alternatives(token, last) if is_measured else None
            yield _Step(choice, token.text, offset=offset, alternatives=alternatives)
            offset, last = offset + len(token.text), token.text[-1:] or last

    def _alternatives(self, token: Surprise, last: str) -> dict[str, float]:
        """Spelled as they would follow that character. The token itself is always among them."""
        found = {
            self._spelled(guess, last): math.log(share)
            for guess, share in token.guesses
            if guess != token.token and share > 0
        }
        found[token.text] = max(token.log_prob, _LEAST_LOG_PROB)
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    def _spelled(self, token: str, last: str) -> str:
        if token == SPECIAL_TOKENS[END]:
            return "\n"
        return list(self._model.tokenizer.render([*last.strip(), token]))[-1] or token

    def _choice(self, steps: list[_Step]) -> Choice:
        measured = [(step, step.alternatives) for step in steps if step.alternatives]
        logprobs = None
        if self._question.logprobs is not None:
            logprobs = Logprobs(
                tokens=[step.text for step, _ in measured],
                token_logprobs=[own[step.text] for step, own in measured],
                top_logprobs=[own for _, own in measured],
                text_offset=[step.offset for step, _ in measured],
            )
        text, last = "".join(step.text for step in steps), steps[-1]
        return Choice(
            index=last.choice, text=text, logprobs=logprobs, finish_reason=last.finish_reason
        )


class _UntilStop:
    """The tokens up to a stop sequence. Any that might be a part of one are held back."""

    def __init__(self, tokens: Iterable[Surprise], stops: list[str]) -> None:
        self._tokens, self._stops, self.has_stopped = tokens, list(filter(None, stops)), False

    def __iter__(self) -> Iterator[Surprise]:
        held: deque[Surprise] = deque()
        longest = max(map(len, self._stops), default=0)
        for token in self._tokens:
            held.append(token)
            text = "".join(each.text for each in held)
            if places := [text.index(stop) for stop in self._stops if stop in text]:
                self.has_stopped = True
                starts = accumulate((len(each.text) for each in held), initial=0)
                for each, start in zip(held, starts, strict=False):
                    if start < min(places):
                        yield replace(each, text=each.text[: min(places) - start])
                return
            while held and len(text := text[len(held[0].text) :]) >= longest - 1:
                yield held.popleft()
        yield from held


def _event(completion: Completion) -> str:
    return f"data: {completion.model_dump_json()}\n\n"
