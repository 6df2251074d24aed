# What `physics adopt` chose. Edit it freely: whatever would weaken a claim is refused at a click.
carrier: pytest
entry: "pytest"
project:
  # Patterns as in .gitignore. Every file that git tracks belongs to the project.
  # These are the tests, with their helpers and data:
  derive: ["tests/", "test_*.py", "*_test.py", "conftest.py", "/pytest.ini"]
  # These are stored outside git too, and count even where git does not track them:
  body: ["*.py"]
  # Suites, files and tests that need not run. Any other suite is found and run.
  leave_out: []
  # A test that is edited or deleted goes on running as it was. With `die`, that needs a person.
  edits: keep
# For the whole suite. `reads` are files outside the snapshot, such as those that a build leaves.
budgets: {cpu_s: 30, wall_s: 120, memory_mb: 8192, trace_mb: 64}
needs: {reads: [], env: [], network: false}
