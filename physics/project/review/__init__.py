"""Reviewing what a change did to the tests. Each rule's module has a function `findings`."""
