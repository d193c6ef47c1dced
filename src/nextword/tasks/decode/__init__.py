"""Decoding the output of a CTC speech or handwriting recogniser with an n-gram model."""
