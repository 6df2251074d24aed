"""run: perform one contact."""

from physics.carriers import Opener
from physics.core.bundle import Runnable
from physics.core.encoding import Json, Unstorable, require_plain
from physics.core.trace import End, Ending, Trace


def run(runnable: Runnable, fixtures: Json, *, carrier: Opener) -> Trace:
    """Everything that the body did with these fixtures. The carrier has loaded the runnable.

    Whatever the body does is a trace, and holds only values that can be stored exactly.
    """
    exchange = carrier.open(runnable, fixtures)
    events = tuple(exchange.step(None))
    out, ending = exchange.close()
    try:
        require_plain(out)
    except Unstorable as error:
        return Trace(events, None, Ending(End.UNSTORABLE, f"out{error.place} holds {error.what}"))
    return Trace(events, out, ending)
