"""Jobs that put language models to work."""
