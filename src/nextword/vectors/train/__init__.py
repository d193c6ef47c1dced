"""Training word vectors with word2vec."""
