"""Work out which intents a text means, for the `land` organ. See `docs/guides/landing.md`.

- Start at `lander`. It splits a text with `passages`, and asks `chooser` what each part means.
- `matcher` scores the intents, by `spelling` and by the embeddings of an `encoder`.
- `slots` fills an intent's slots, with `numbers`, `dates` and `mentions`.
- `clusters` groups texts by meaning, and `grouping` groups them by their words.
"""

from physics.core.bundle import Names
from physics.core.options import Progress
from physics.core.storage.index import Index
from physics.talk.landing.lander import Lander

__all__ = ["Lander", "lander_for"]


def lander_for(names: Names, *, index: Index | None, progress: Progress = None) -> Lander:
    """Return a matcher that lands texts on these names' intents, fitted to their examples.

    This may download an encoder. `index` only saves time, and is not used after this returns.

    `progress` is told how many examples have been encoded, out of those that were new.
    """
    return Lander(names, index, progress)
