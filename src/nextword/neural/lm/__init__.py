"""Neural language models: recurrent and fixed-window."""
