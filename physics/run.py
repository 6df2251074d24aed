"""run: let a body meet one set of fixtures, and record all that it does."""

from physics.carriers import Opener
from physics.core.bundle import Runnable
from physics.core.encoding import Json, Unstorable, require_plain
from physics.core.trace import End, Ending, Trace


def run(runnable: Runnable, fixtures: Json, *, carrier: Opener) -> Trace:
    """Run a body on its fixtures, and return the trace. The carrier must have loaded the runnable.

    A body's faults are not raised: they become the trace's ending. The trace holds only values that
    can be stored exactly.
    """
    exchange = carrier.open(runnable, fixtures)
    events = tuple(exchange.step(None))
    out, ending = exchange.close()
    try:
        require_plain(out)
    except Unstorable as error:
        return Trace(events, None, Ending(End.UNSTORABLE, f"out{error.place} holds {error.what}"))
    return Trace(events, out, ending)
