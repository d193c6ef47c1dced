"""The most that one request may ask for."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

CONNECTIONS = 256
REQUEST_SECONDS = 8
BODY_BYTES = 1 << 18
TEXT_CHARACTERS = 10_000
SOURCE_TOKENS = 150
LOG_PROBS = 500_000
STOPS = 4
NEW_TOKENS = 4096
CHOICES = 16
ALTERNATIVES = 20
LISTED = 100
BEAM = 16
WORDS, WORD_CHARACTERS = 50, 200

Text = Annotated[str, Field(max_length=TEXT_CHARACTERS)]
Word = Annotated[str, Field(max_length=WORD_CHARACTERS)]
Words = Annotated[list[Word], Field(max_length=WORDS)]
Listed = Annotated[int, Field(ge=1, le=LISTED, description="How many to list.")]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: Annotated[str, Field(max_length=300)] | None = Field(
        None, description="The model's name. Default: the first suitable model."
    )
