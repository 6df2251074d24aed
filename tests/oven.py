"""A stepped world for tests: an oven, whose controller is the body."""

from project import Project

from physics import Workspace

WORLD = """
    from physics import World, emit


    class Oven(World):
        def __init__(self, setup, random):
            self.heat, self.is_on = random.randrange(15, 25), False
            self.given = {"target": setup.get("target", 50)}

        def start(self):
            self.step({"wait": 8})

        def admit(self, stimulus):
            if not isinstance(stimulus, dict) or not isinstance(stimulus.get("wait"), int):
                raise ValueError("a stimulus is {wait: MINUTES}")

        def step(self, stimulus):
            for _ in range(stimulus["wait"]):
                self.now += 1
                for event in self.send({"heat": self.heat}):
                    if event.name in ("on", "off"):
                        self.is_on = event.name == "on"
                self.heat += 10 if self.is_on else -5
                emit.value("heat", self.heat)

        def observe(self, query):
            self.heat += 1000  # which must leave no mark
            return {"heat": self.heat - 1000}

        def close(self):
            return self.heat
"""
CLAIMS = """
    - id: never-burns
      says: The oven never goes more than ten degrees past its target.
      always: heat <= given["target"] + 10
    - id: warms
      says: It reaches its target.
      eventually: heat >= given["target"]
"""
FRAME = {"world": "worlds.Oven"}


class Kitchen(Project):
    """A workspace with the oven's world, two claims and three scenarios."""

    @classmethod
    def open(cls, root):
        kitchen = cls(root)
        kitchen.settings()
        kitchen.write("bundle/derive/worlds.py", WORLD)
        kitchen.write("bundle/names.yaml", "acts: ['on', 'off']\nvalues: [heat]")
        kitchen.claims(CLAIMS)
        kitchen.controller()
        Workspace.init(root)
        kitchen.mint([{"target": 50}], seeds=range(1, 4), **FRAME)
        return kitchen

    def controller(self, *, slack=0, also="pass"):
        """Write a controller that overshoots by `slack`, and runs `also` at each step."""
        self.body(
            f"""
            while True:
                heat = (yield)["heat"]
                {also}
                emit.act("on" if heat < given["target"] + {slack} else "off")
            """,
            before="import os\nfrom physics import emit",
        )
