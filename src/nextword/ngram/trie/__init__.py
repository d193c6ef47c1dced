"""The trie that stores n-grams, and the ways to build, traverse and copy one."""
