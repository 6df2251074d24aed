"""What runs under the project's own interpreter, where physics may not be installed.

So these modules import only each other, pytest and the standard library, and suit Python 3.9.
"""
