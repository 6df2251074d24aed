"""The least support with which a text lands, set from the bundle's own examples.

Each example is tried twice. Without itself, it stands for a request that should land. Without its
whole intent, it stands for a near miss. The bar goes where it parts the two best.
"""

from collections.abc import Sequence

import numpy as np

from physics.landing.matcher import Matcher, Numbers

MOST_TRIED = 500
"""Examples, spread evenly over the intents."""

SHARE_OF_USUAL = 0.25
"""The bar is at least this share of the support that three in four examples reach. That refuses
what is far from all intents, even if there is only one, and so none to leave out."""

MOST_GIVEN_UP = 1 / 30
"""The bar is not raised further than would refuse this share of the examples that land well."""

BLUR = 0.04
"""Each trial counts as a smooth step this wide, so that no single one decides the bar."""

CHANCE = 0.005
"""The support that an unrelated text often gets. The bar is never lower."""

UNCALIBRATED = 0.06
"""The bar while no intent has two examples, so that none can be tried."""


def bar_for(matcher: Matcher, examples: Sequence[str], testable: Sequence[int]) -> float:
    """`testable` are the positions of the examples whose intent has another."""
    if not (count := min(len(testable), MOST_TRIED)):
        return UNCALIBRATED
    reached, right, strayed = [], [], []
    for n in (testable[step * len(testable) // count] for step in range(count)):
        embedding = None if matcher.embeddings is None else matcher.embeddings[n].astype(np.int16)
        likeness, own = matcher.likeness(examples[n], embedding), matcher.labels[n]
        support = matcher.support(likeness, without_example=n)
        reached.append(support.max())
        if support.argmax() == own:
            right.append(support[own])
        if matcher.spelling.intents > 1:
            strayed.append(matcher.support(likeness, without_intent=own).max())
    least = max(CHANCE, SHARE_OF_USUAL * float(np.quantile(reached, 0.25)))
    if not (right and strayed) or (most := float(np.quantile(right, MOST_GIVEN_UP))) <= least:
        return least
    # In a narrow domain, what nobody foresaw is mostly near misses. In a broad one it is far off.
    between, within = matcher.usual_likeness()
    worth = (between / within) ** 2 if min(between, within) > 0 else 0
    bars, width = np.linspace(least, most, 200), BLUR * np.sqrt(np.median(right))
    lost, caught = (_below(bars, trials, width) / count for trials in (right, strayed))
    return float(bars[np.argmin(lost - worth * caught)])


def _below(bars: Numbers, supports: Sequence[float], width: float) -> Numbers:
    """How many are under each bar. Supports crowd near 0, and their roots are spread evenly."""
    gaps = np.sqrt(bars)[:, None] - np.sqrt(supports)
    return np.asarray((1 + np.tanh(gaps / (2 * width))).sum(axis=1) / 2)
