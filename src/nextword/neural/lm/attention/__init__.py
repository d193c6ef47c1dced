"""Attention over the text so far, for recurrent models."""
