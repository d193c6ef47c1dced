"""Sequence to sequence: a recurrent encoder and decoder, with attention or without."""
