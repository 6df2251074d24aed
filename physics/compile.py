"""compile: make a body ready to run."""

from physics.carriers import Carrier
from physics.core.bundle import Bundle, Runnable
from physics.core.encoding import plain, require_plain


def compile(bundle: Bundle, carrier: Carrier) -> Runnable:
    """Return the bundle's body as plain data that any worker can run.

    The runnable's key covers all of that data. None of the body runs here. Whatever the carrier
    leaves out, such as the claims of a bundle of code, can change without costing a single contact.
    """
    runnable = carrier.compile(bundle)
    require_plain(plain(runnable))
    return runnable
