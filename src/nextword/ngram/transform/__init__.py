"""Making a new trie from others: pruning, quantising and merging."""
