"""Encoding a whole corpus as one array of ids, and choosing its vocabulary."""
