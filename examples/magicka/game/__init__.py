"""Magicka in a browser. Every cast runs on the body of a sha. See docs/examples/magicka-game.md."""

SERVER_PACKAGES = ("starlette", "uvicorn", "websockets")
