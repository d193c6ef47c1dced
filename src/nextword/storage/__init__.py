"""Files and stored models: atomic writes, the `.nw` file, checkpoints, and the registry."""
