"""Ordinary uses of the system, each of which comes to 9. Tests put this file in bundles."""

import asyncio
import multiprocessing
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path


def square(number):
    return number * number


def with_files():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "a").mkdir()
        (folder / "a/nine").write_text("9")
        shutil.copy2(__file__, folder / "a")
        shutil.copytree(folder / "a", folder / "b")
        (folder / "b/nine").rename(folder / "nine")
        database = sqlite3.connect(folder / "data.sqlite")
        database.execute("CREATE TABLE numbers AS SELECT 0")
        database.close()
        return int((folder / "nine").read_text())


async def with_a_loop():
    child = await asyncio.create_subprocess_shell("echo 3 | cat", stdout=subprocess.PIPE)
    return await asyncio.to_thread(square, int((await child.communicate())[0]))


def everything():
    import numpy

    results = {
        "numpy": int(numpy.linalg.norm(numpy.full(81, 1.0))),
        "files": with_files(),
        "python": int(subprocess.check_output([sys.executable, "-c", "import yaml; print(9)"])),
    }
    for method in ("fork", "spawn", "forkserver"):
        context = multiprocessing.get_context(method)
        with context.Pool(1) as pool:
            results[f"{method} pool"] = pool.apply(square, [3])
        with context.Manager() as manager:
            results[f"{method} manager"] = manager.list([9])[0]
        with ProcessPoolExecutor(1, context) as executor:
            results[f"{method} executor"] = executor.submit(square, 3).result()
    with ThreadPoolExecutor(4) as threads:
        results["threads"] = threads.submit(square, 3).result()
    return {**results, "asyncio": asyncio.run(with_a_loop())}
