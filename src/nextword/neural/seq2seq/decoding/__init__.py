"""Using a trained network: search, sampling and scoring. None of it needs PyTorch."""
