"""The one trainer for every neural model."""
