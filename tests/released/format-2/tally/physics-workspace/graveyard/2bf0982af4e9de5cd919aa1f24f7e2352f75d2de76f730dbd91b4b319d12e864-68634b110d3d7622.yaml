message: "Drop the tax"
delta_count: 1
first_failed: ["tests/test_tax.py::test_tax"]
first_changed: ["keys.py", "prices.py", "tests/test_tax.py"]
show: "physics show 2bf0982af4e9"
restore: "physics checkout 2bf0982af4e9"
