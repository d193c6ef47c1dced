"""The API routes that the page calls."""

import math
from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from nextword.core.errors import NextwordError
from nextword.display.facts import Curve, facts_of, loss_curves
from nextword.lm import inspection
from nextword.lm.scores import perplexity_of
from nextword.vectors.options import MAPPED_WORDS, MOST_MAPPED_WORDS
from nextword.web import limits
from nextword.web.limits import Listed, Question, Text, Word, Words
from nextword.web.served_models import Ability, AllModels
from nextword.web.suggestions import Suggestion, suggestions

router = APIRouter(prefix="/api")


class ModelCard(BaseModel):
    name: str
    ability: Ability | None
    description: str
    bytes: int
    facts: dict[str, str]
    info: dict[str, Any]
    curves: dict[str, Curve]


@router.get("/models")
async def models(served_models: AllModels) -> list[ModelCard]:
    """List each model's options, size and training curves, as (epoch, loss) pairs."""
    return [
        ModelCard(
            name=each.name,
            ability=each.ability,
            description=str(each.model),
            bytes=each.model.size_in_bytes(),
            facts=facts_of(info := each.model.info()),
            info=info,
            curves=loss_curves(info),
        )
        for each in served_models.served
    ]


class Suggest(Question):
    text: Text = ""
    top: Listed = 10


@router.post("/suggest")
async def suggest(question: Suggest, served_models: AllModels) -> list[Suggestion]:
    """Suggest completions of the last word or, after a space, next words."""
    served = served_models.find(question.model, "language")
    return await served.answer(lambda: suggestions(served.model, question.text, question.top))


class Read(Question):
    text: Text
    top: int = Field(5, ge=0, le=limits.ALTERNATIVES, description="Predictions for each token.")


class Reading(BaseModel):
    perplexity: float | None
    bits_per_byte: float | None = Field(description="Unlike perplexity, it counts unknown words.")
    is_normalised: bool = Field(description="If false, values are scores, not probabilities.")
    tokens: list[inspection.Surprise]


@router.post("/read")
async def read(question: Read, served_models: AllModels, request: Request) -> Reading:
    """Return each token's natural log-probability (null for zero) and the top predictions."""
    served = served_models.find(question.model, "language")
    surprises = inspection.read(served.model, question.text, question.top, is_finished=True)
    tokens, perplexity, bits = await served.all_of(surprises, request), None, None
    if tokens and served.model.is_normalised:
        perplexity = perplexity_of(-math.fsum(each.log_prob for each in tokens) / len(tokens))
        results = (served.model.evaluate(lines=each) for each in [question.text.split("\n")])
        bits = (await served.all_of(results, request))[0].bits_per_byte
    return Reading(
        perplexity=perplexity,
        bits_per_byte=bits,
        is_normalised=served.model.is_normalised,
        tokens=tokens,
    )


class Similar(Question):
    positive: Words = []
    negative: Words = []
    top: Listed = 10


class Neighbour(BaseModel):
    word: str
    similarity: float


@router.post("/similar")
async def similar(question: Similar, served_models: AllModels) -> list[Neighbour]:
    """List the words nearest to the sum of `positive` minus `negative`."""
    served = served_models.find(question.model, "vectors")
    terms = question.positive, question.negative
    found = await served.answer(lambda: served.model.most_similar(*terms, question.top))
    return [Neighbour(word=word, similarity=cosine) for word, cosine in found]


class Map(Question):
    words: list[Word] = Field([], max_length=2 * limits.WORDS + 1)
    count: int = Field(MAPPED_WORDS, ge=1, le=MOST_MAPPED_WORDS)


class Point(BaseModel):
    word: str
    x: float
    y: float


@router.post("/map")
async def word_map(question: Map, served_models: AllModels) -> list[Point]:
    """Project the given words and their neighbours, or else the commonest words, to 2D."""
    served = served_models.find(question.model, "vectors")
    points = await served.answer(lambda: served.model.word_map(question.words, question.count))
    return [Point(word=word, x=x, y=y) for word, (x, y) in points.items()]


class Classify(Question):
    text: Text


@router.post("/classify")
async def classify(question: Classify, served_models: AllModels) -> dict[str, Any]:
    """Label a text. The answer is that of `nextword classify --json`."""
    served = served_models.find(question.model, "classification")
    (verdict,) = await served.answer(lambda: served.model.classify([question.text]))
    return dict(verdict.to_dict())


class Translate(Question):
    text: Text
    beam: int = Field(5, ge=1, le=limits.BEAM)
    count: int = Field(5, ge=1, le=limits.BEAM, description="How many to list, up to the beam.")


class AlignmentBody(BaseModel, title="Alignment"):
    source: list[str]
    target: list[str]
    weights: list[list[float]]


class TranslationBody(BaseModel, title="Translation"):
    text: str
    log_prob: float
    tokens: int
    score: float
    missing: list[str] = []
    attention: list[AlignmentBody] = []


@router.post("/translate")
async def translate(
    question: Translate, served_models: AllModels, request: Request
) -> list[TranslationBody]:
    """List the best translations, with attention weights as [target token][source token]."""
    served = served_models.find(question.model, "translation")
    count = min(question.count, question.beam)

    def translations() -> Iterator[TranslationBody]:
        tokens = served.model.count_tokens(question.text)
        if tokens > limits.SOURCE_TOKENS:
            raise NextwordError(
                f"The text has {tokens:,} tokens, and the limit is {limits.SOURCE_TOKENS}. "
                "Translate a few sentences at a time."
            )
        options = {"attention": served.model.info()["attention"], "beam": question.beam}
        for each in served.model.n_best([question.text], count, **options)[0]:
            yield TranslationBody(**each.to_dict())

    return await served.all_of(translations(), request)
