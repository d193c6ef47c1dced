"""Work that is too large for one process: a Dask cluster, and arrays in scratch files."""
