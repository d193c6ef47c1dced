"""The commands that apply a model to a task."""
