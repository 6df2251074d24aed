"""What may be written in `physics.yaml` and a bundle's three YAML files."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, ConfigDict, Field, RootModel, model_validator

from physics.bounds.schema import Bounds
from physics.core import bundle
from physics.core.documents.validate import Page, Text, Words, by_name, one_or_many
from physics.inputs.intents import Encoder, Intent
from physics.inputs.models import MOST_SAMPLES, Model, Typed, ValueType
from physics.inputs.strategies import Fresh, Strategies


def _source(value: Any) -> Any:
    """YAML reads the expression `True` as a truth."""
    return str(value) if isinstance(value, bool) else value


Expression: TypeAlias = Annotated[
    Text, BeforeValidator(_source, json_schema_input_type=Text | bool)
]
Budget: TypeAlias = Annotated[float, Field(gt=0, le=1e9)]
Variable: TypeAlias = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]
Variables: TypeAlias = Annotated[list[Variable], one_or_many(Variable)]
ScenarioId: TypeAlias = Annotated[str, Field(pattern="^[0-9a-f]{6,64}$")]
ScenarioIds: TypeAlias = Annotated[list[ScenarioId], one_or_many(ScenarioId)]
_DEFAULT = bundle.Budgets()


def _require_filled(page: Page) -> None:
    """A key with no value is a slip, and must not pass for one that was left out."""
    for key in sorted(page.model_fields_set):
        if getattr(page, key) is None:
            raise ValueError(f"`{key}` is empty")


class Budgets(Page):
    cpu_s: Budget = _DEFAULT.cpu_s
    wall_s: Budget = _DEFAULT.wall_s
    memory_mb: Budget = _DEFAULT.memory_mb
    trace_mb: Annotated[float, Field(gt=0, le=512)] = _DEFAULT.trace_mb
    load_s: Budget = _DEFAULT.load_s
    derive_s: Budget = _DEFAULT.derive_s
    derive_mb: Budget = _DEFAULT.derive_mb


class Needs(Page):
    reads: Words = []
    env: Variables = []
    secrets: Variables = []
    network: bool = False
    for_claims: bool = False


class Project(Page):
    python: Text | None = None
    body: Words
    derive: Words
    edits: Literal["keep", "die"] = "die"
    leave_out: Words = []

    def parsed(self) -> bundle.Project:
        return bundle.Project(self.body, self.derive, self.python or "", self.edits, self.leave_out)


class BundlePage(Page):
    carrier: Text
    entry: Text
    build: Text | None = None
    budgets: Budgets = Field(default_factory=Budgets)
    needs: Needs = Field(default_factory=Needs)
    model: Model | None = None
    samples: Annotated[int, Field(ge=1, le=MOST_SAMPLES)] | None = None
    redact: Text | None = None
    hunt: Strategies = []
    fresh: Fresh = 0
    project: Project | None = None
    bounds: Bounds = []

    @model_validator(mode="before")
    @classmethod
    def _default_entry(cls, page: Any) -> Any:
        has_model = isinstance(page, dict) and "model" in page
        return {"entry": bundle.DEFAULT_TEMPLATE, **page} if has_model else page

    @model_validator(mode="after")
    def _is_filled(self) -> Self:
        _require_filled(self)
        return self


class Name(Page):
    says: Text | None = None


class Act(Name):
    slots: dict[str, Typed] = {}


class Value(Name):
    type: ValueType = None
    optional: bool = False


class NamesPage(Page):
    encoder: Encoder = ""
    intents: Annotated[dict[str, Intent], by_name(Intent)] = {}
    acts: Annotated[dict[str, Act], by_name(Act)] = {}
    values: Annotated[dict[str, Value], by_name(Value)] = {}


class Selector(Page):
    tag: Words | None = None
    world: Words | None = None
    cls: Words | None = Field(default=None, alias="class")
    scenario: ScenarioIds | None = None
    when: Expression | None = None


class Watches(Selector):
    but: Selector | None = Field(default=None, alias="except")


class Event(Page):
    kind: Literal["act", "value", "utterance"]
    name: str | None = None
    value: Any = None


class Example(Page):
    setup: dict[str, Any] | None = None
    given: Any = None
    out: Any = None
    events: list[Event] = []


class Claim(Page):
    id: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    says: Text
    watches: Watches = Field(default_factory=Watches)
    expects: Expression | None = None
    holds: Expression | None = None
    always: Expression | None = None
    never: Expression | None = None
    eventually: Expression | None = None
    after: Expression | None = None
    then: Expression | None = None
    raises: Annotated[str, Field(pattern=r"^[\w.]+$")] | None = None
    ends: Literal["unbuilt"] | None = None
    fails_on: Example | None = None

    @model_validator(mode="after")
    def _states_something(self) -> Self:
        _require_filled(self)
        if (self.after is None) != (self.then is None):
            raise ValueError("`after` and `then` go together")
        forms = ("holds", "always", "never", "eventually", "after", "raises", "ends")
        if self.model_fields_set.isdisjoint(forms):
            raise ValueError(f"a claim needs one of: {', '.join(forms)}")
        if self.raises and self.ends:
            raise ValueError("a contact cannot both raise and be unbuilt")
        return self


class ClaimsPage(RootModel[list[Claim]]):
    model_config = ConfigDict(strict=True, defer_build=True)
