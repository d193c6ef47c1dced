"""The demo: models of the English in Python's own documentation, with nothing to download."""
