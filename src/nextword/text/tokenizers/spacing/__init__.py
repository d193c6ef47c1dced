"""How a corpus spaces its tokens: learning that, and writing tokens in the same way."""
