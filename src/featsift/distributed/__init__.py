"""All that knows Dask: its cluster, tables, files, counting and sample."""
