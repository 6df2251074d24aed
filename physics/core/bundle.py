"""A bundle, parsed: everything that a sha identifies, apart from the scenarios."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, TypeAlias

from physics.core.bounds import Bound
from physics.core.encoding import Json, plain
from physics.core.hunt import Strategy
from physics.core.ids import hash_value
from physics.core.review import SAYS as RULES
from physics.core.test_results import SAYS

COMPLETES, BUDGETS, COVERAGE = "completes", "budgets", "coverage"
BUILT_IN = {
    COMPLETES: "Every contact ends normally, with a trace that can be stored and repeated.",
    BUDGETS: "Every contact stays within its budgets.",
    COVERAGE: "Every scenario is watched by a claim that can fail.",
}
"""What a delta can cite besides the bundle's own claims."""

DEFAULT_TEMPLATE = "prompt.md"
"""The entry of a bundle that has a model and names no other."""


@dataclass(frozen=True, slots=True)
class File:
    id: str
    executable: bool = False
    link: bool = False
    """It is a symbolic link, and its content is the path that it leads to."""


Files: TypeAlias = dict[str, File]
"""Stored objects, by their paths in a bundle."""


def files_from_json(value: Json) -> Files:
    return {
        path: File(file["id"], file.get("executable", False), file.get("link", False))
        for path, file in value.items()
    }


@dataclass(frozen=True)
class Budgets:
    cpu_s: float = 10
    wall_s: float = 60
    memory_mb: float = 2048
    trace_mb: float = 16
    load_s: float = 120
    """To import or build a body, or the modules of derive."""
    derive_s: float = 120
    """For one world to be built, or one claim to be evaluated on one trace."""
    derive_mb: float = 4096


@dataclass(frozen=True)
class Needs:
    """What confinement lets through, beyond the defaults."""

    reads: list[str] = field(default_factory=list)
    env: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    network: bool = False
    for_claims: bool = False
    """Whether claims get all this too. What they read that way is in no claim's identity."""
    python: str = ""
    """Another interpreter to run, with its packages. Only a carrier asks for this."""

    def __or__(self, other: "Needs") -> "Needs":
        if other == Needs():
            return self
        lists = ((self.reads, other.reads), (self.env, other.env), (self.secrets, other.secrets))
        reads, env, secrets = (sorted({*mine, *theirs}) for mine, theirs in lists)
        return Needs(reads, env, secrets, self.network or other.network, python=other.python)


@dataclass(frozen=True)
class Model:
    """A language model that the body calls. `docs/models.md` explains each setting."""

    name: str
    url: str
    protocol: str = "openai"
    key: str | None = None
    """The name of the variable that holds the key."""
    temperature: float | None = None
    max_tokens: int = 1024
    extra: dict[str, Json] = field(default_factory=dict)
    retries: int = 3
    concurrency: int = 4
    max_calls: int = 5000
    """For one command, so that a slip costs a known sum."""


@dataclass(frozen=True)
class Project:
    """The settings of an adopted project, whose own files are the bundle. See `docs/adopt.md`."""

    body: list[str] = field(default_factory=list)
    derive: list[str] = field(default_factory=list)
    python: str = ""
    """The interpreter of its environment, unless that is the one that runs physics."""
    edits: str = "die"
    """`keep` if a claim whose test leaves the tree goes on running from the store."""
    leave_out: list[str] = field(default_factory=list)
    """Commands of suites, patterns of test files and names of tests that need not run."""

    @property
    def tests_left_out(self) -> list[str]:
        """The items of `leave_out` that name a test."""
        return [name for name in self.leave_out if "::" in name]


@dataclass(frozen=True)
class Names:
    intents: dict[str, Json] = field(default_factory=dict)
    acts: dict[str, Json] = field(default_factory=dict)
    values: dict[str, Json] = field(default_factory=dict)
    encoder: str = ""
    """What texts land by. Unless it is named here, that is left to the machine."""


@dataclass(frozen=True)
class Claim:
    id: str
    says: str
    predicates: dict[str, str] = field(default_factory=dict)
    """Expressions by form: `holds`, `always`, `never`, `eventually`, `after` and `then`."""
    raises: str | None = None
    ends: str | None = None
    expects: str | None = None
    watches: dict[str, Json] = field(default_factory=dict)
    values: list[str] = field(default_factory=list)
    """The named values that its predicates read."""
    derive: dict[str, str] = field(default_factory=dict)
    """The id of every file of `derive/` that it reaches, by path."""
    fails_on: dict[str, Json] | None = None

    @property
    def statement(self) -> Json:
        """All that the claim means. An example of failure only shows that it has teeth."""
        return {key: value for key, value in plain(self).items() if key != "fails_on"}

    @cached_property
    def digest(self) -> str:
        return hash_value("claim", self.statement)

    @property
    def expects_an_ending(self) -> bool:
        return self.raises is not None or self.ends is not None


@dataclass(frozen=True)
class Bundle:
    carrier: str
    entry: str
    budgets: Budgets = Budgets()
    needs: Needs = field(default_factory=Needs)
    names: Names = field(default_factory=Names)
    claims: tuple[Claim, ...] = ()
    body: Files = field(default_factory=dict)
    derive: Files = field(default_factory=dict)
    reach: dict[str, list[str]] = field(default_factory=dict)
    """For each top-level module of derive, the paths that importing it can reach."""
    model: Model | None = None
    template: str | None = None
    """With a model: the text of the entry, if that is a file of the body."""
    samples: int = 0
    """If the model does not repeat its bytes: how many times each scenario runs."""
    redact: str = ""
    """A function of derive through which callers' text passes before it is stored."""
    build: str = ""
    """A shell command that is run in a copy of the body, before any contact."""
    hunt: tuple[Strategy, ...] = ()
    fresh: int = 0
    """How many setups of each strategy a click draws first."""
    project: Project | None = None
    """With one, the claims are the tests that its trace shows to pass."""
    bounds: tuple[Bound, ...] = ()
    written: dict[str, str] = field(default_factory=dict)
    """`carrier` and `entry` as the settings have them, if a project has more suites than that."""

    @cached_property
    def id(self) -> str:
        """Also the id of the stored object that holds the bundle."""
        return hash_value("object", plain(self))

    @property
    def keeps_tests(self) -> bool:
        return self.project is not None and self.project.edits == "keep"

    @property
    def private_body(self) -> Files:
        """The files that derive must never see. A project's tests share a process with its own."""
        return {} if self.project else self.body

    def reached_by(self, modules: Iterable[str]) -> Files:
        paths = {path for module in modules for path in self.reach.get(module, ())}
        return {path: self.derive[path] for path in sorted(paths)}

    def behind(self, name: str) -> Files:
        """The files that something of derive needs, by its MODULE.NAME."""
        return self.reached_by([name.partition(".")[0]])

    def says(self, cites: str | None) -> str:
        """The prose of whatever a delta cites."""
        if cites is None:
            return "Every act and value is in the names."
        if bound := next((each for each in self.bounds if each.id == cites), None):
            return bound.says
        if self.project:
            return BUILT_IN.get(cites) or RULES.get(cites, SAYS)
        return BUILT_IN.get(cites) or next(claim.says for claim in self.claims if claim.id == cites)

    @classmethod
    def from_json(cls, value: Json) -> Self:
        return cls(
            carrier=value["carrier"],
            entry=value["entry"],
            budgets=Budgets(**value.get("budgets", {})),
            needs=Needs(**value.get("needs", {})),
            names=Names(**value.get("names", {})),
            claims=tuple(Claim(**claim) for claim in value.get("claims", ())),
            body=files_from_json(value.get("body", {})),
            derive=files_from_json(value.get("derive", {})),
            reach=value.get("reach", {}),
            model=Model(**value["model"]) if "model" in value else None,
            template=value.get("template"),
            samples=value.get("samples", 0),
            redact=value.get("redact", ""),
            build=value.get("build", ""),
            hunt=tuple(Strategy(**strategy) for strategy in value.get("hunt", ())),
            fresh=value.get("fresh", 0),
            project=Project(**value["project"]) if "project" in value else None,
            bounds=tuple(Bound(**bound) for bound in value.get("bounds", ())),
            written=value.get("written", {}),
        )


@dataclass(frozen=True)
class Runnable:
    """A body made ready to run: plain data that can be sent to any worker."""

    carrier: str
    entry: str
    files: Files
    config: dict[str, Json] = field(default_factory=dict)
    """Whatever else the carrier compiled, such as a prompt."""
    needs: Needs = field(default_factory=Needs)
    """What the carrier needs beyond the bundle's own `needs`. Derive gets none of it."""
    converses: bool = False
    """It takes one step for each turn of a conversation, and meters what it uses."""
    build: str = ""
    """A shell command. Workers get `files` as it leaves them."""
    programs: list[str] = field(default_factory=list)
    """The system's programs that it may run. When one changes, nothing cached is used."""
    calls_the_roll: bool = False
    """It runs a project's tests, and its `out` is a `Results`."""

    @cached_property
    def key(self) -> str:
        return hash_value("runnable", plain(self))

    @classmethod
    def from_json(cls, value: Json) -> Self:
        parts = {"files": files_from_json(value["files"]), "needs": Needs(**value.get("needs", {}))}
        return cls(**{**value, **parts})
