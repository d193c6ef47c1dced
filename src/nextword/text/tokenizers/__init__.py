"""The tokenizers, which cut text into tokens and join tokens into text."""
