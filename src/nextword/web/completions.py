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

_LEAST_LOG_PROB = -9999.0  # JSON has no infinity.
_CONTEXT_CHARACTERS = 200  # This much text decides the spacing of an alternative token.


@router.get("/models")
async def list_models(served_models: AllModels) -> ModelList:
    """List the models that can complete a text."""
    names = [each.name for each in served_models.served if each.ability == "language"]
    return ModelList(data=[ListedModel(id=name) for name in names])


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
    """Continue each prompt until the model ends its line. `stream` sends server-sent events."""
    question.check_size()
    job = _CompletionJob(served_models.find(question.model, "language"), question)
    if question.stream:
        return StreamingResponse(job.events(request), media_type="text/event-stream")
    return job.completion(await job.served.all_of(job.steps(), request), job.usage)


class _Step(NamedTuple):
    """Text added to a choice, with the token's log-probabilities if they were requested."""

    choice: int
    text: str
    finish_reason: FinishReason | None = None
    offset: int = 0
    alternatives: dict[str, float] | None = None


class _CompletionJob:
    def __init__(self, served: Served, question: Complete) -> None:
        self.served, self._question, self.usage = served, question, Usage()
        self._model: LanguageModel = served.model
        self._template = Completion(
            id=f"cmpl-{uuid.uuid4().hex}", created=int(time.time()), model=served.name
        )

    async def events(self, request: Request) -> AsyncIterator[str]:
        with contextlib.suppress(HTTPException):  # The client has left.
            async for steps in self.served.batches(self.steps(), request):
                groups = (group for _, group in groupby(steps, lambda step: step.choice))
                yield "".join(_event(self.completion(group, None)) for group in groups)
            if self._question.stream_options.include_usage:
                yield _event(self.completion([], self.usage))
            yield "data: [DONE]\n\n"

    def steps(self) -> Iterator[_Step]:
        question, model = self._question, self._model
        for index, prompt in enumerate(question.prompt):
            prompt_tokens, start = len(model.ids_of(prompt)), model.state_after(prompt)
            self.usage.prompt_tokens += prompt_tokens
            # This is lazy: the prompt is scored only if echoed, and once for all its choices.
            reading = inspection.read(model, prompt, question.logprobs or 0, is_finished=False)
            for number, echoed in enumerate(tee(reading, question.n)):
                choice = index * question.n + number
                if question.echo and question.logprobs is not None and prompt_tokens:
                    yield from self._steps_of(echoed, choice, "")
                elif question.echo:
                    yield _Step(choice, prompt)
                yield from self._generated(prompt, start, number, choice)

    def _generated(self, prompt: str, start: State, number: int, choice: int) -> Iterator[_Step]:
        question, count = self._question, 0
        options = question.sampling()
        written = inspection.write(self._model, prompt, start, question.logprobs, options, number)
        drawn, again = tee(written)
        for step in self._steps_of(until := _UntilStop(drawn, question.stop), choice, prompt):
            count += 1
            yield step
        if not count and question.echo and question.max_tokens and question.logprobs is not None:
            # Evaluation clients drop the last token, so it must not be one of the prompt's.
            ending = replace(next(again, None) or self._end_after(start), text="")
            yield from self._steps_of([ending], choice, prompt)
        self.usage.completion_tokens += count
        self.usage.total_tokens = self.usage.prompt_tokens + self.usage.completion_tokens
        is_cut_short = count == question.max_tokens and not until.has_stopped
        yield _Step(choice, "", "length" if is_cut_short else "stop")

    def _end_after(self, state: State) -> Surprise:
        model, top = self._model, self._question.logprobs
        guesses = model.guesses(state, top) if top else []
        return Surprise("", SPECIAL_TOKENS[END], model.log_prob_next(state, END), False, guesses)

    def completion(self, steps: Iterable[_Step], usage: Usage | None) -> Completion:
        choices = [
            self._choice(list(group)) for _, group in groupby(steps, lambda step: step.choice)
        ]
        return self._template.model_copy(update={"choices": choices, "usage": usage})

    def _steps_of(self, tokens: Iterable[Surprise], choice: int, before: str) -> Iterator[_Step]:
        offset, is_measured = len(before), self._question.logprobs is not None
        for token in tokens:
            before = before[-_CONTEXT_CHARACTERS:]
            alternatives = self._alternatives(token, before) if is_measured else None
            yield _Step(choice, token.text, offset=offset, alternatives=alternatives)
            offset, before = offset + len(token.text), before + token.text

    def _alternatives(self, token: Surprise, before: str) -> dict[str, float]:
        """Map the top tokens, as written after `before`, to log-probabilities. Include `token`."""
        others = {guess: share for guess, share in token.guesses if guess != token.token and share}
        pieces = self._model.tokenizer.render_choices(others, before) if others else []
        found = {
            "\n" if guess == SPECIAL_TOKENS[END] else piece or guess: math.log(share)
            for (guess, share), piece in zip(others.items(), pieces, strict=True)
        }
        found[token.text] = max(token.log_prob, _LEAST_LOG_PROB)
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    def _choice(self, steps: list[_Step]) -> Choice:
        measured = [(step, step.alternatives) for step in steps if step.alternatives]
        logprobs = None
        if self._question.logprobs is not None:
            logprobs = Logprobs(
                tokens=[step.text for step, _ in measured],
                token_logprobs=[top[step.text] for step, top in measured],
                top_logprobs=[top for _, top in measured],
                text_offset=[step.offset for step, _ in measured],
            )
        text, last = "".join(step.text for step in steps), steps[-1]
        return Choice(
            index=last.choice, text=text, logprobs=logprobs, finish_reason=last.finish_reason
        )


class _UntilStop:
    """Yields tokens up to a stop sequence, buffering any that might be part of one."""

    def __init__(self, tokens: Iterable[Surprise], stops: list[str]) -> None:
        self._tokens, self._stops, self.has_stopped = tokens, list(filter(None, stops)), False

    def __iter__(self) -> Iterator[Surprise]:
        buffer: deque[Surprise] = deque()
        longest = max(map(len, self._stops), default=0)
        for token in self._tokens:
            buffer.append(token)
            text = "".join(each.text for each in buffer)
            if positions := [text.index(stop) for stop in self._stops if stop in text]:
                self.has_stopped = True
                starts = accumulate((len(each.text) for each in buffer), initial=0)
                for each, start in zip(buffer, starts, strict=False):
                    if start < min(positions):
                        yield replace(each, text=each.text[: min(positions) - start])
                return
            while buffer and len(text := text[len(buffer[0].text) :]) >= longest - 1:
                yield buffer.popleft()
        yield from buffer


def _event(completion: Completion) -> str:
    return f"data: {completion.model_dump_json()}\n\n"
