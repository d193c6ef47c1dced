"""Filtering a corpus by a language model's scores."""
