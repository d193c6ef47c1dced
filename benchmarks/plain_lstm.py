"""The baseline: the recipe of PyTorch's word-language-model example, in plain PyTorch.

It uses two LSTM layers of 200 units, tied embeddings, dropout 0.2, the exact softmax, SGD at rate
20 (divided by 4 when validation does not improve), clipping at 0.25, and 20 sequences of 35 steps.
Given three files and a device, it prints the test perplexity and the seconds until training ended.
"""

import copy
import math
import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

SIZE, STEPS, EPOCHS = 200, 35, 6


class PlainLSTM(nn.Module):
    def __init__(self, tokens, size=SIZE, layers=2):
        super().__init__()
        self.embed, self.drop = nn.Embedding(tokens, size), nn.Dropout(0.2)
        self.lstm = nn.LSTM(size, size, layers, dropout=0.2 if layers > 1 else 0)
        self.decode = nn.Linear(size, tokens)
        self.decode.weight = self.embed.weight
        nn.init.uniform_(self.embed.weight, -0.1, 0.1)
        nn.init.zeros_(self.decode.bias)

    def forward(self, ids, state):
        hidden, state = self.lstm(self.drop(self.embed(ids)), state)
        return self.decode(self.drop(hidden)), state


def losses(model, ids, rows):
    text, state = ids[: len(ids) // rows * rows].view(rows, -1).t().contiguous(), None
    for start in range(0, len(text) - 1, STEPS):
        window = text[start : start + STEPS + 1]
        logits, state = model(window[:-1], state)
        state = tuple(part.detach() for part in state)
        yield functional.cross_entropy(logits.flatten(0, 1), window[1:].flatten()), len(window) - 1


@torch.no_grad()
def perplexity(model, ids):
    parts = list(losses(model.eval(), ids, 10))
    return math.exp(sum(loss * count for loss, count in parts) / sum(count for _, count in parts))


def main():
    started, ids = time.perf_counter(), {}
    *names, device = sys.argv[1:]
    train, valid, test = (
        torch.tensor(
            [
                ids.setdefault(word, len(ids))
                for line in Path(name).read_text("utf-8").splitlines()
                for word in [*line.split(), "</s>"]
            ],
            device=device,
        )
        for name in names
    )
    torch.manual_seed(1111)
    model, rate, best = PlainLSTM(len(ids)).to(device), 20.0, math.inf
    for _ in range(EPOCHS):
        for loss, _ in losses(model.train(), train, 20):
            model.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.25)
            for weight in model.parameters():
                weight.data.sub_(weight.grad, alpha=rate)
        if (validation := perplexity(model, valid)) < best:
            best, kept = validation, copy.deepcopy(model)
        else:
            rate /= 4
    seconds = time.perf_counter() - started
    print(perplexity(kept, test), seconds)


if __name__ == "__main__":
    main()
