"""KenLM's binary files: their layout, their hashes, and queries that read them in place."""
