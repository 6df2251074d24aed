"""The objects that a command is about to record in an adopted project, and their archive."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from physics.core.errors import Damage
from physics.core.state import Entry
from physics.core.storage import archive_contents
from physics.core.storage.archive_contents import PACK, VALUE, ArchivedFile, Contents
from physics.core.storage.archive_frames import LONGEST_CHAIN, Frames, compress, join, split
from physics.core.storage.archives import Archives
from physics.core.storage.file_bases import FileBases

_TRACE_STARTS = b'{"ending":'


@dataclass
class ArchiveDraft:
    """The objects for one archive, by id."""

    objects: dict[str, tuple[bytes, bytes]] = field(default_factory=dict)
    """Each has a tag and its bytes. One that is stored already is repeated, for a few bytes."""
    quotes: dict[str, bytes] = field(default_factory=dict)
    files: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    """Each has its path in a tree, and its bytes."""

    def copy(self) -> Self:
        """Return a draft with the same objects, which can be added to separately."""
        return type(self)(dict(self.objects), dict(self.quotes), dict(self.files))

    def get(self, identity: str) -> bytes | None:
        """Return the bytes of an object, or None if the draft does not have it."""
        pair = self.objects.get(identity) or self.files.get(identity)
        return pair[1] if pair else self.quotes.get(identity)

    def archive(
        self,
        entries: Sequence[Entry],
        archives: Archives,
        previous: str,
        file_bases: FileBases | None,
    ) -> bytes:
        """Return an archive of the draft and the entries.

        It is compressed against the `previous` archive, if there is one and it can be read. Each
        file is compressed against the base that `file_bases` chooses.
        """
        base, base_text, repeated = "", b"", {}
        if previous:
            with suppress(Damage):
                repeated = self._to_repeat(archives.contents(previous))
                start = archives.base_after(previous)
                base, base_text = start, archives.main_text(start)
        lines = [{"kind": entry.kind, **entry.fields} for entry in entries]
        contents = Contents(repeated | self.objects, self.quotes, [], lines)
        frames = []
        for identity, (path, data) in self.files.items():
            earlier = file_bases and file_bases.base_for(path, data)
            if earlier and earlier.depth < LONGEST_CHAIN:
                contents.files.append(ArchivedFile(identity, earlier.id, earlier.depth + 1))
                frames.append(compress(data, earlier.data))
            else:
                contents.files.append(ArchivedFile(identity))
                frames.append(compress(data))
        main, quotes = archive_contents.main_text(contents), archive_contents.quotes_text(contents)
        data = join(
            Frames(base, compress(main, base_text), quotes and compress(quotes, main), frames)
        )
        split(data)  # These two raise, so nothing too large to be read is ever written.
        archive_contents.parse(main, quotes)
        return data

    def _to_repeat(self, previous: Contents) -> dict[str, tuple[bytes, bytes]]:
        """Return the previous archive's values if this has none, and its last traces likewise.

        They cost a few bytes here, and the next archive has only this one to be compressed against.
        """
        repeated = {}
        if all(tag != VALUE for tag, _ in self.objects.values()):
            repeated = {key: pair for key, pair in previous.objects.items() if pair[0] == VALUE}
        if not any(map(_holds_traces, self.objects.values())):
            traces = [row for row in previous.objects.items() if _holds_traces(row[1])]
            repeated |= dict(traces[-1:])
        return repeated


def _holds_traces(tagged: tuple[bytes, bytes]) -> bool:
    """Return whether an object, given as its tag and its bytes, is a pack of traces."""
    return tagged[0] == PACK and tagged[1].startswith(_TRACE_STARTS)
