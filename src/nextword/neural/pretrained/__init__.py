"""Pretrained causal language models, opened through transformers."""
