"""Telling whether data that was added among the tests is only for other tests."""

import os
import re
from collections.abc import Collection, Iterable

_DATA_FOLDERS = {"testdata", "fixtures", "__fixtures__", "snapshots", "__snapshots__"}
_is_found_by_a_tool = re.compile(r"(^|/)(\.|__mocks__/)|\.(ini|cfg|pth)$").search
_entries_in = re.compile(
    rb"(?ms)^exports\[`(.*?) \d+`\] = (.*?);\r?$(?=\s*(?:^exports\[|\Z))"
).findall


def plain_name(text: str) -> str:
    """Return a title or a file's name in lower case, with underscores for all its punctuation."""
    return "_".join(re.findall(r"[^\W_]+", text.lower()))


def stem_of(path: str) -> str:
    """Return a file's name up to its first dot, as a plain name."""
    return plain_name(os.path.basename(path).lstrip(".").partition(".")[0])


def names_in_strings(strings: Iterable[str]) -> set[str]:
    """Return the plain names of the files and folders that some strings could name."""
    return {stem_of(part) for text in strings for part in re.split(r"[/\\]", text)} - {""}


def is_in_a_data_folder(path: str) -> bool:
    """Return whether a file is in a folder that by convention holds data, even if it is code."""
    return not _DATA_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_for_other_tests(path: str, test: str, names: Collection[str]) -> bool:
    """Return whether a new data file cannot be one that an earlier test looks for.

    `names` are those in the test's strings, and the stems of the data that it had. A file by one of
    those names, or named for the test or its case, could replace what the test expects or excuse
    it. A test that lists a folder only gets one more input from any other file.
    """
    stem = stem_of(path)
    titles = [plain_name(title) for title in re.split(r"::|[][/]", test.partition("::")[2])]
    is_named_for_it = any(f"_{stem}".endswith(f"_{title}") for title in titles if title)
    return not (_is_found_by_a_tool(path) or stem in names or is_named_for_it)


def snapshot_entries(file: bytes) -> list[tuple[str, bytes]]:
    """Return the plain title and the value of each entry in a JavaScript file of snapshots."""
    return [(plain_name(key.decode(errors="replace")), value) for key, value in _entries_in(file)]
