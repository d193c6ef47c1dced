"""Neural models, on PyTorch. Only modules named `options` or `api` import without it."""
