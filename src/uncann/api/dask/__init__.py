"""Array functions on Dask arrays."""
