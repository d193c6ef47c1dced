"""Jobs that put a language model to work. Each uses it only through `LanguageModel`."""
