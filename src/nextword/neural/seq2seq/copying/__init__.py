"""Carrying names, numbers, addresses and glossary terms from a source to its translation.

A placeholder follows each rare span of the source, and stands for that span in the target, as in
the copyable model of Luong et al. (2015). So the network copies a span whole, with one token, and
it learns from the pairs which spans to copy and which to translate.
"""
