"""Training a sequence-to-sequence model."""
