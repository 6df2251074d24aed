"""What a change did to the tests. Each rule is a module with a function `findings`."""
