"""The `land` command, which lands callers' texts on the working bundle's names."""

from collections.abc import Sequence
from dataclasses import replace

from physics.bundles.redaction import redact_texts
from physics.core.options import Progress
from physics.core.results import Landing
from physics.core.storage.store import Store
from physics.inputs.load import load_bundle
from physics.inputs.working import working_folder
from physics.land import land
from physics.residue import queue
from physics.talk.landing import lander_for


def land_texts(texts: Sequence[str], store: Store, progress: Progress) -> list[Landing]:
    """Redact each text, and return which of the working bundle's intents it means.

    A text that means none, and is not blank, is added to residue.
    """
    working = working_folder(store)
    bundle, _ = load_bundle(working.applied_to(dict), working.name, index=store.index)
    texts = redact_texts(texts, working, store)
    lander = lander_for(bundle.names, index=store.index, progress=progress)
    landings = []
    for text in texts:
        landed = land(text, bundle.names, lander=lander)
        landing = Landing(landed, None) if landed else lander.read(text)
        if text.strip() and not landing.landed:
            landing = replace(landing, residue=queue(text, store=store))
        landings.append(landing)
        if progress:
            progress(len(landings), len(texts))
    return landings
