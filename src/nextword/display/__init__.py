"""Showing results to people, in a terminal or a notebook."""
