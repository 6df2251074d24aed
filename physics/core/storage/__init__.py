"""The files of a workspace: written once, named after their hashes, and indexed."""
