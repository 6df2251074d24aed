"""The floor on a Dask cluster. Its machines run confined workers; only the caller has stores."""
