"""Classifying texts, with a language model for each label."""
