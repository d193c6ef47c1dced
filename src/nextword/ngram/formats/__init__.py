"""N-grams in other tools' file formats."""
