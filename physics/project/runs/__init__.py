"""Running a project's tests in confined workers."""
