"""Reading and writing KenLM's binary files."""
