"""Training through a scratch folder, in tasks of a bounded size, on threads or on a cluster."""
