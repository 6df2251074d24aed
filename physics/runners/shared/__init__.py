"""The code that all runners of command-line test tools share.

Start at `tool.py`. Such a runner is a `Tool`: it detects a project, finds the toolchain, runs one
`Job` and reads the tool's output into a `Report`. If it also describes its `Language`, the modules
here work out where each test is written (`outline`), its identity (`identities`), the lines that it
runs (`tracing`) and how to run its earlier versions (`versions`).
"""
