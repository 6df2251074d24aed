"""Renames: what a change did to the names and places of a project's files and definitions."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple, Self

from physics.core.encoding import Json
from physics.core.words import pluralize

MOST_LISTED = 8
"""A note lists this many renames, and counts the rest."""


class Named(StrEnum):
    """The kinds of thing that can be renamed or moved."""

    FOLDER = "folder"
    FILE = "file"
    MODULE = "module"
    """This is a module that the source declares by name, as Rust's `mod` does."""
    FUNCTION = "function"
    TYPE = "type"
    CONSTANT = "constant"
    IMPORT = "import"
    """A module has this name because it imports it, or exports it under that name."""
    METHOD = "method"
    FIELD = "field"
    KEYWORD = "keyword"


PATHS = (Named.FOLDER, Named.FILE)
MEMBERS = (Named.METHOD, Named.FIELD)


class Address(NamedTuple):
    """Where something is defined, written like a test's name: `prices.py::Cart::total`."""

    module: str
    """This is the path of a file, or of a folder in a language whose modules are folders."""
    names: tuple[str, ...] = ()
    """These are the names of the types or the function that own it, and then its own."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Return the address that `str` gave as this text."""
        module, *names = text.split("::")
        return cls(module, tuple(names))

    @property
    def name(self) -> str:
        """Return the definition's own name, or "" for a file or folder."""
        return self.names[-1] if self.names else ""

    @property
    def owner(self) -> "Address":
        """Return the address of the type, function or module that holds the definition."""
        return Address(self.module, self.names[:-1])

    def __str__(self) -> str:
        return "::".join([self.module, *self.names])


class Rename(NamedTuple):
    """One file, folder or definition that has a new name or a new place."""

    kind: Named
    old: Address
    new: Address
    is_public: bool = True

    def to_json(self) -> Json:
        """Return the rename as the ledger holds it and `--json` prints it."""
        addresses = {"old": str(self.old), "new": str(self.new)}
        return {"kind": str(self.kind), **addresses, "public": self.is_public}

    @classmethod
    def from_json(cls, value: Json) -> Self:
        """Return the rename that `to_json` gave. Raise `ValueError` for any other value."""
        match value:
            case {"kind": str(kind), "old": str(old), "new": str(new), "public": bool(is_public)}:
                return cls(Named(kind), Address.parse(old), Address.parse(new), is_public)
        raise ValueError(f"{value!r} is not a rename")

    def describe(self) -> str:
        """Return the rename for people to read, as in `Cart.total → Cart.sum (prices.py)`."""
        if self.kind in PATHS:
            slash = "/" if self.kind == Named.FOLDER else ""
            return f"{self.old.module}{slash} → {self.new.module}{slash}"
        old, new = self._spell(self.old), self._spell(self.new)
        if self.old.module == self.new.module:
            return f"{old} → {new}" + (f" ({self.new.module})" if self.new.module != "." else "")
        return f"{old} ({self.old.module}) → {new} ({self.new.module})"

    def _spell(self, address: Address) -> str:
        """Return an address's names as code would have them, as in `Cart.add(cents=…)`."""
        if self.kind == Named.KEYWORD:
            return f"{'.'.join(address.names[:-1])}({address.name}=…)"
        return ".".join(address.names)


class Moves:
    """A table of old and new addresses, which also moves whatever lies inside an old one."""

    def __init__(self, pairs: Iterable[tuple[Address, Address]]) -> None:
        self._new = dict(pairs)

    @classmethod
    def of(cls, renames: Iterable[Rename]) -> Self:
        """Return the table that leads from the old addresses of some renames to the new."""
        return cls((rename.old, rename.new) for rename in renames)

    def follow(self, address: Address) -> Address:
        """Return an address's new form. It is unchanged unless it or one of its owners moved."""
        for length in range(len(address.names), -1, -1):
            if new := self._new.get(Address(address.module, address.names[:length])):
                return Address(new.module, new.names + address.names[length:])
        return address


def compose(first: Sequence[Rename], second: Sequence[Rename]) -> list[Rename]:
    """Return the renames that have the effect of two changes, one made after the other."""
    forwards, backwards = Moves.of(second), Moves((one.new, one.old) for one in first)
    earlier = {one.old: one._replace(new=forwards.follow(one.new)) for one in first}
    later = (one._replace(old=backwards.follow(one.old)) for one in second)
    joined = {one.old: one for one in later} | earlier
    return [rename for rename in joined.values() if rename.old != rename.new]


def note_on(renames: Sequence[Rename]) -> list[str]:
    """Return a note that lists the public ones among some renames, if there are any.

    A file that only moved along with its folder is not listed.
    """
    folders = [one for one in renames if one.kind == Named.FOLDER]
    lines = [
        rename.describe()
        for rename in renames
        if rename.is_public and not any(_moves_with(rename, folder) for folder in folders)
    ]
    if not lines:
        return []
    if len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = [f"and {pluralize(len(lines) - MOST_LISTED, 'other')}"]
    return ["\n  ".join(["Renamed or moved. Earlier tests follow the new names:", *lines])]


def _moves_with(rename: Rename, folder: Rename) -> bool:
    """Return whether a rename only follows from that of a folder above it."""
    rest = rename.old.module.removeprefix(f"{folder.old.module}/")
    is_inside = rename.kind in PATHS and rest != rename.old.module
    return is_inside and rename.new.module == f"{folder.new.module}/{rest}"
