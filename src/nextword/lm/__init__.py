"""What all language models share: scoring, evaluation, prediction and sampling."""
