"""What the runners of outside tools have in common.

Such a runner is a `Tool`. It finds the project, finds the toolchain, and runs one `Job`, whose
report it reads. Its `Language` is a table. From those come the names of tests (`outline`), their
identities (`identities`), the lines that each runs (`watching`) and their earlier versions.
"""
