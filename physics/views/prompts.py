"""What a carrier can add to `show`, such as the exact prompt."""

from physics.carriers import Describing, find_carrier
from physics.compile import compile
from physics.core.bundle import Bundle
from physics.core.encoding import Json, decode
from physics.core.storage.store import Store
from physics.execution.protocol import FAILED
from physics.inputs import lookup
from physics.trace import Traces


def of_bundle(bundle: Bundle) -> dict[str, Json]:
    if not bundle.model or not isinstance(carrier := find_carrier(bundle.carrier), Describing):
        return {}
    return carrier.describe(compile(bundle, carrier), None, None)


def of_contact(bundle: Bundle, subject: str, trace: str, store: Store) -> dict[str, Json]:
    if not bundle.model or not isinstance(carrier := find_carrier(bundle.carrier), Describing):
        return {}
    from physics.bundles.worlds import Fixtures
    from physics.engine.session import open_session

    subjects = [lookup.subject_for(subject, store)]
    with open_session(store) as session:
        fixtures = Fixtures(bundle, subjects, session)
        (given,) = fixtures.given(subjects)
    if given == FAILED or fixtures.stepped:  # a world's account does not say what was sent
        return {}
    return carrier.describe(compile(bundle, carrier), decode(given), Traces(store).find(trace))
