"""Neural models, on PyTorch. Only the `options` and `api` modules can be imported without it."""
