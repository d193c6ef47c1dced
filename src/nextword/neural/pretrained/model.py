"""A pretrained causal model as a `LanguageModel`. It runs no code from its repository."""

import contextlib
import copy
import inspect
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor

from nextword.core.arrays import Doubles, Floats, Ids, Ints
from nextword.core.errors import NextwordError
from nextword.core.parallel import slices
from nextword.lm.model import LanguageModel
from nextword.loading.load import check_tokenizer
from nextword.loading.options import LoadOptions
from nextword.neural.devices import choose_device, using_threads
from nextword.neural.lm.scoring import batches_of_sentences
from nextword.neural.pretrained.tokenizer import PretrainedTokenizer
from nextword.neural.runtime.inference import inference, reporting_memory
from nextword.storage.modelfile import StoredModel
from nextword.storage.registry import Format
from nextword.text.vocabulary import START

_LONGEST_WINDOW = 2048
_TOKENS_PER_CALL = 512  # Each token has a logit for the whole vocabulary.


class Window(NamedTuple):
    """The model's ids that it can still see, its cache of them, and its next prediction."""

    ids: Ints
    cache: Any
    log_probs: Tensor


def open_pretrained(path: Path, file_format: Format, options: LoadOptions) -> "PretrainedModel":
    model = PretrainedModel(str(path).removeprefix(file_format.prefix or ""), options.lowercase)
    check_tokenizer(model, path, options)
    model.use_device(options.device)
    return model


class PretrainedModel(LanguageModel):
    """A text starts with the model's start token. A full window keeps its later half."""

    kind = "pretrained"
    noun = "a pretrained model"
    reads_running_text = True
    is_slow = True
    search_steps = 48

    def __init__(self, name: str, lowercase: bool = False) -> None:
        self.name, (self.network, backend) = name, _download(name)
        tokenizer = PretrainedTokenizer(lowercase, source=name, backend=backend)
        super().__init__(tokenizer, tokenizer.vocabulary)
        self._model_ids = tokenizer.model_ids
        is_renamed = "cache" in inspect.signature(self.network.forward).parameters
        self._cache_name = "cache" if is_renamed else "past_key_values"
        positions = getattr(self.network.config, "max_position_embeddings", None)
        self.window = min(positions or _LONGEST_WINDOW, _LONGEST_WINDOW)

    def use_device(self, name: str | None) -> None:
        with reporting_memory():
            self.network.to(choose_device(name))

    @inference
    def start_state(self) -> Window:
        return self._read(None, self._model_ids[START, None])[1]

    def advance(self, state: Window, ids: Ids) -> tuple[Doubles, Window]:
        return self._advance(state, self._model_ids[self.vocabulary.checked(ids)])

    @inference
    def _advance(self, state: Window, ids: Ints) -> tuple[Doubles, Window]:
        log_probs, done = np.empty(len(ids)), 0
        while done < len(ids):
            log_probs[done] = state.log_probs[ids[done]].item()
            if len(state.ids) == self.window:
                for part in slices(len(kept := state.ids[self.window // 2 :]), _TOKENS_PER_CALL):
                    _, state = self._read(
                        state if part.start else None, kept[part], is_scored=False
                    )
            part = slice(
                done, min(len(ids), done + min(self.window - len(state.ids), _TOKENS_PER_CALL))
            )
            log_probs[done + 1 : part.stop], state = self._read(state, ids[part])
            done = part.stop
        return log_probs, state

    @inference
    def score_sentences(self, ids: Ids) -> Doubles:
        ids = self.vocabulary.checked(ids)
        targets, log_probs = self._model_ids[ids], np.empty(len(ids))
        most_tokens = min(_TOKENS_PER_CALL, self.window)
        for places, is_real in batches_of_sentences(ids, most_tokens):
            if places.shape[1] > most_tokens:
                log_probs[places[0]], _ = self._advance(self.start_state(), targets[places[0]])
                continue
            inputs = targets[places - 1]
            inputs[:, 0] = self._model_ids[START]
            logits = self.network(self._tensor(inputs), use_cache=False).logits
            log_probs[places[is_real]] = self._chosen(logits, targets[places])[is_real]
        return log_probs

    def next_probabilities(self, state: Window) -> Floats:
        probabilities: Floats = state.log_probs.exp().numpy(force=True)[self._model_ids]
        probabilities[START] *= self._model_ids[START] != self._model_ids[0]
        return probabilities

    def estimate_after_each(self, state: Window, ids: Ids) -> Doubles:
        return np.zeros(len(self.vocabulary))  # It would take a pass for every token.

    def using_threads(self, threads: int | None) -> AbstractContextManager[None]:
        return using_threads(threads)

    def _read(
        self, state: Window | None, ids: Ints, is_scored: bool = True
    ) -> tuple[Floats, Window]:
        """The log-probabilities of all but the first id, and the state after them."""
        cache = state and copy.deepcopy(state.cache)  # The network changes it in place.
        output = self.network(self._tensor(ids[None]), use_cache=True, **{self._cache_name: cache})
        logits, seen = output.logits[0], ids if state is None else np.concatenate([state.ids, ids])
        scored = self._chosen(logits[:-1], ids[1:]) if is_scored else np.empty(0, np.float32)
        return scored, Window(seen, output[self._cache_name], logits[-1].log_softmax(-1))

    def _chosen(self, logits: Tensor, targets: Ints) -> Floats:
        return (
            logits.log_softmax(-1)
            .gather(-1, self._tensor(targets[..., None]))[..., 0]
            .numpy(force=True)
        )

    def _tensor(self, ids: Ints) -> Tensor:
        return torch.tensor(ids, device=self.network.device)

    def info(self) -> dict[str, Any]:
        network = {
            "architecture": self.network.config.model_type,
            "weights": self.network.num_parameters(),
        }
        return {
            "kind": self.kind,
            "name": self.name,
            **network,
            "window": self.window,
            "vocabulary": len(self.vocabulary),
        }

    def __str__(self) -> str:
        return "{name}, {weights:,} weights, vocabulary {vocabulary:,}".format(**self.info())

    def size_in_bytes(self) -> int:
        return int(self.network.get_memory_footprint())

    def to_stored(self) -> StoredModel:
        raise NextwordError(f"A pretrained model cannot be saved here. Name it as hf:{self.name}.")

    def _reduce_by_value(self) -> tuple[Any, ...]:
        return PretrainedModel, (self.name, self.tokenizer.lowercase)


def _download(name: str) -> tuple[Any, Any]:
    """The network and the tokenizer, from a folder or from the Hugging Face Hub."""
    name = str(Path(name).expanduser()) if name.startswith("~") else name
    try:
        with _quietly(), reporting_memory():
            network, report = transformers.AutoModelForCausalLM.from_pretrained(
                name,
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.float32,
                output_loading_info=True,
            )
            backend = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError) as error:
        if isinstance(error, MemoryError):
            raise
        reason = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise NextwordError(
            f"Cannot open hf:{name}: {reason}. It must be a causal language model with safetensors "
            "weights and no code of its own, in a folder or on the Hugging Face Hub."
        ) from error
    if report["missing_keys"] or not _is_causal(network):
        raise NextwordError(
            f"hf:{name} is not a whole causal language model. Name one such as GPT-2."
        )
    return network.requires_grad_(False), backend


@inference
def _is_causal(network: Any) -> bool:
    """transformers also loads a model such as BERT, which sees the token that it predicts."""
    first, second = network(torch.tensor([[5, 6, 7], [5, 80, 90]])).logits[:, 0]
    return torch.allclose(first, second, atol=2e-4 * float(first.std()))


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    logging = transformers.utils.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
