"""Estimation through scratch files, in tasks of a bounded size, on threads or on a cluster."""
