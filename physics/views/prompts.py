"""What a carrier can add to `show`, such as the exact prompt."""

from physics.carriers import Describing, find_carrier
from physics.compile import compile
from physics.data.bundle import Bundle
from physics.data.encoding import Json, decode
from physics.sandbox.protocol import FAILED
from physics.storage.store import Store
from physics.trace import Traces
from physics.views import lookup


def of_bundle(bundle: Bundle) -> dict[str, Json]:
    if not bundle.model or not isinstance(carrier := find_carrier(bundle.carrier), Describing):
        return {}
    return carrier.describe(compile(bundle, carrier), None, None)


def of_contact(bundle: Bundle, subject: str, trace: str, store: Store) -> dict[str, Json]:
    if not bundle.model or not isinstance(carrier := find_carrier(bundle.carrier), Describing):
        return {}
    from physics.evaluators.sessions import open_session
    from physics.evaluators.worlds import Fixtures

    subjects = [lookup.subject_for(subject, store)]
    with open_session(store) as session:
        fixtures = Fixtures(bundle, subjects, session)
        (given,) = fixtures.given(subjects)
    if given == FAILED or fixtures.stepped:  # a world's account does not say what was sent
        return {}
    return carrier.describe(compile(bundle, carrier), decode(given), Traces(store).find(trace))
