"""Other tools' interfaces, so that programs written for them need no rewrite."""
