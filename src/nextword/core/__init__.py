"""Foundations that know nothing of text or of any one kind of model."""
