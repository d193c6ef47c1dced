"""The requests and responses of OpenAI's completions API."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from nextword.core.errors import NextwordError
from nextword.lm.options import SamplingOptions
from nextword.web import limits
from nextword.web.limits import Question, Text, Word

FinishReason = Literal["stop", "length"]

_UNSUPPORTED = {
    "best_of": 1,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "logit_bias": {},
    "suffix": "",
}


def _listed(value: Any) -> Any:
    if isinstance(value, list) and any(isinstance(item, int | list) for item in value):
        raise ValueError("Give text, not token ids")
    return [value] if isinstance(value, str) else value


class StreamOptions(BaseModel):
    include_usage: bool | None = False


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
        list[Word], Field(max_length=limits.STOPS), BeforeValidator(_listed, Word | list[Word])
    ] = []
    logprobs: int | None = Field(None, ge=0, le=limits.ALTERNATIVES)
    echo: bool = False
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    user: str = ""

    @model_validator(mode="before")
    @classmethod
    def without_defaults(cls, given: Any) -> Any:
        """Drop nulls, and the neutral values that clients send for unsupported parameters."""
        if not isinstance(given, dict):
            return given
        return {
            name: item for name, item in given.items() if item not in (None, _UNSUPPORTED.get(name))
        }

    def check_size(self) -> None:
        if (texts := len(self.prompt) * self.n) > limits.CHOICES:
            raise NextwordError(
                f"The prompts times n come to {texts:,}. Ask for up to {limits.CHOICES}."
            )
        tokens = texts * self.max_tokens + self.echo * self.n * sum(map(len, self.prompt))
        if (figures := tokens * (1 + (self.logprobs or 0))) > limits.LOG_PROBS:
            raise NextwordError(
                f"The answer could hold {figures:,} log-probabilities, and the limit is "
                f"{limits.LOG_PROBS:,}. Lower logprobs, max_tokens or n."
            )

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
    finish_reason: FinishReason | None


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
