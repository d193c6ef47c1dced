"""Word vectors in other tools' file formats."""
