"""Run workers on a Dask cluster. Its machines confine them, and only the caller has stores."""
