"""Errors, options, progress, threads and memory. Nothing here knows about text or models."""
