"""Neural models, on PyTorch. `options` is the one module here that imports without it."""
