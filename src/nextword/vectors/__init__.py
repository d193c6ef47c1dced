"""Word vectors, and word2vec to train them."""
