"""Landing a text on some names, with no workspace."""

import physics.land
from physics.talk.landing import lander_for


def land(text, names):
    return physics.land.land(text, names, lander=lander_for(names, index=None))
