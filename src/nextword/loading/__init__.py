"""Opening a model file of any kind and any format."""
