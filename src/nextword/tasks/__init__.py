"""Jobs that use language models."""
