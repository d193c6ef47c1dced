"""Estimating an n-gram model from a corpus: counting, then smoothing."""
