"""Recursive networks, which give a label to each phrase of a tree."""
