"""Neural models. Networks and their training need PyTorch; the models that hold them do not."""
