"""The cache of test results, which lets a click run only the tests that a change affects."""
