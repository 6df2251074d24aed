"""Claims compiled for evaluation. This runs a bundle's code, so only a confined worker uses it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from physics.core.bundle import Claim, Names
from physics.core.claims import expressions
from physics.core.claims.explain import Explainer
from physics.core.claims.selection import UNLESS
from physics.core.encoding import Json
from physics.core.scenario import SEED
from physics.core.test_results import PASSED, UNRUN
from physics.core.trace import End, Event, Trace
from physics.core.words import pluralize

_TRACE_PARAMETERS = ("setup", "given", "out", "trace", "expected")
_EXPECTABLE = (End.RETURNED, End.RAISED, End.UNBUILT)
EVENTS_BEFORE, EVENTS_AFTER = 5, 2
"""A delta about events shows this many before and after the event at fault."""


class Objection(NamedTuple):
    """The finding that a claim does not hold for a trace, with the event at fault if any."""

    explain: Callable[[], str]
    """This builds the explanation. It is slow, so it is called only if the text is needed."""
    event: int | None = None


def scope_for(sources: Iterable[tuple[str, str]], files: Iterable[str]) -> dict[str, Any]:
    """Import the derive modules and libraries that expressions use, and return them by name.

    `sources` holds the form and text of each expression, and `files` the paths of derive.
    """
    modules = {path.split("/")[0].removesuffix(".py") for path in files} | {*expressions.LIBRARIES}
    used = {
        name
        for form, source in sources
        for name in expressions.free_names(source) - expressions.bound_in(form)
    }
    return {name: import_module(name) for name in sorted(used & modules)}


class Conditions:
    """The compiled `when` expressions of a claim's `watches` and of its `except`."""

    def __init__(self, when: str | None, unless: str | None, scope: dict[str, Any]) -> None:
        """Compile the two expressions, either of which may be None, with `scope` as globals."""
        self._when, self._unless = (
            expressions.compile_function(expressions.parse(source), ["setup"], scope)
            if source
            else None
            for source in (when, unless)
        )

    def select(self, bits: int, setup: Json) -> bool:
        """Return whether a claim's `when` conditions let it watch a setup.

        The `when` of its `except` is asked only if `bits`, from `Selection`, has `UNLESS`.
        """
        if self._when and not self._when(setup):
            return False
        return not (bits & UNLESS and self._unless and self._unless(setup))


class Measure:
    """One claim, compiled so that it can be evaluated on traces."""

    def __init__(self, claim: Claim) -> None:
        """Compile a claim's expressions, and import the modules that they use."""
        self.claim = claim
        self.id = claim.id
        self.digest = claim.digest
        scope = scope_for(expressions.sources(claim), claim.derive)
        when, unless = expressions.conditions(claim)
        self.conditions = Conditions(when, unless, scope) if when or unless else None
        self._event_parameters = (*_TRACE_PARAMETERS, "event", "trigger", *claim.values)
        self._predicates: dict[str, Callable[..., Any]] = {
            form: expressions.compile_function(
                expressions.parse(source),
                _TRACE_PARAMETERS if form == "holds" else self._event_parameters,
                scope,
            )
            for form, source in claim.predicates.items()
        }
        self._explainers = {form: Explainer(text, scope) for form, text in claim.predicates.items()}
        self._holds = self._predicates.get("holds")
        self._temporal = [form for form in claim.predicates if form not in ("holds", "then")]
        self._ending = End.RAISED if claim.raises else claim.ends or End.RETURNED

    def objection(self, trace: Trace, setup: Json, given: Json, expected: Json) -> Objection | None:
        """Evaluate the claim on a trace, and return an objection, or None if it holds.

        None is also returned if the contact ended abnormally, and that is for `completes` or
        `budgets` to report. Whatever a predicate raises is passed on.
        """
        claim, ending = self.claim, trace.ending
        if ending.kind != self._ending or (
            claim.raises and claim.raises.rpartition(".")[2] not in ending.types
        ):
            if not claim.expects_an_ending or ending.kind not in _EXPECTABLE:
                return None  # `completes` or `budgets` says what is wrong.
            wanted = f"raises {claim.raises}" if claim.raises else f"ends {claim.ends}"
            return Objection(lambda: f"{wanted}\n  but it {ending}")
        trace_values = setup, given, trace.out, trace, expected
        if self._holds and (held := self._holds(*trace_values)) is not True and not _as_bool(held):
            bindings = dict(zip(_TRACE_PARAMETERS, trace_values, strict=True))
            return Objection(lambda: self._explainers["holds"].explain(bindings))
        for form in self._temporal:
            if objection := self._check_events(form, trace.events, trace_values):
                return objection
        return None

    def show(self, trace: Trace, setup: Json, given: Json) -> str:
        """Return the claim's first predicate with its data, for when the claim has raised."""
        bindings = {"setup": setup, "given": given, "out": trace.out}
        return next((explainer.show(bindings) for explainer in self._explainers.values()), "")

    def _check_events(
        self, form: str, events: Sequence[Event], trace_values: tuple[Json, ...]
    ) -> Objection | None:
        """Evaluate one temporal form, such as `always`, on the events, and return any objection."""
        predicate = self._predicates[form]
        latest: dict[str | None, Json] = dict.fromkeys(self.claim.values)
        waiting: list[int] = []
        for number, event in enumerate(events):
            if event.kind == "value" and event.name in latest:
                latest[event.name] = event.value
            arguments = (*trace_values, event, None, *latest.values())
            is_true = _as_bool(predicate(*arguments))
            if form == "after":
                then = self._predicates["then"]
                waiting = [
                    earlier
                    for earlier in ([*waiting, number] if is_true else waiting)
                    if not _as_bool(then(*trace_values, event, events[earlier], *latest.values()))
                ]
            elif form == "eventually":
                if is_true:
                    return None
            elif is_true == (form == "never"):
                return self._objection_at(form, events, number, arguments)
        source = " ".join(self.claim.predicates[form].split())
        if form == "eventually":
            missed = f"eventually {source}\n  but not in {pluralize(len(events), 'event')}"
            return Objection(lambda: missed + _timeline(events, len(events), trace_values[0]))
        if waiting:
            owed = f"after {source} then {self.claim.predicates['then']}"
            timeline = partial(_timeline, events, waiting[0], trace_values[0], last=EVENTS_BEFORE)
            return Objection(lambda: f"{owed}\n  nothing answers this:{timeline()}", waiting[0])
        return None

    def _objection_at(
        self, form: str, events: Sequence[Event], number: int, arguments: tuple[Json, ...]
    ) -> Objection:
        """Return the objection to the event at which an `always` or a `never` fails."""
        explainer = self._explainers[form]
        tell = explainer.explain if form == "always" else explainer.show
        bindings = dict(zip(self._event_parameters, arguments, strict=True))
        timeline = partial(_timeline, events, number, arguments[0])
        return Objection(lambda: f"{form} {tell(bindings)}{timeline()}", number)


def _as_bool(result: object) -> bool:
    """Return a predicate's result as a bool, or raise `TypeError` for a function or iterator.

    Those are always truthy, so they must be a mistake.
    """
    if result is not True and (callable(result) or isinstance(result, Iterator)):
        raise TypeError(f"it gives a {type(result).__name__}, which is always true")
    return bool(result)


def _timeline(events: Sequence[Event], fault: int, setup: Json, last: int = 0) -> str:
    """Format the events around the one at fault, and the `last` few events of the trace.

    Those last events show what happened in place of an answer that never came.
    """
    lines = [""]
    numbers = range(len(events))
    near = numbers[max(0, fault - EVENTS_BEFORE) : fault + 1 + EVENTS_AFTER]
    for number in sorted({*near, *numbers[::-1][:last]}):
        if number == len(events) - last > near.stop:
            lines.append("    …")
        event = events[number]
        mark = ">" if number == fault else " "
        when = "" if event.at is None else f" at {event.at:.10g}"
        lines.append(f"  {mark} event {number}{when}: {event!s:.160}")
    if SEED in setup:
        lines.append(f"  seed {setup[SEED]!r:.60}")
    return "\n".join(lines)


class TestClaim(NamedTuple):
    """The claim that one of a project's tests passes, ready to be evaluated on a suite's trace."""

    id: str
    """This is the test's identity."""
    name: str
    """This is the test's name in the trace, or empty if no test there has this identity."""
    digest: str | None = None

    def objection(self, trace: Trace, setup: Json, given: Json, expected: Json) -> Objection | None:
        """Return None if the trace shows that the test passed, or else an objection."""
        outcome, _ = trace.out["tests"].get(self.name, (UNRUN, ""))
        return None if outcome == PASSED else Objection(lambda: f"Its outcome is {outcome}.")

    def show(self, trace: Trace, setup: Json, given: Json) -> str:
        """Return the test's name, for when its outcome cannot be read."""
        return self.name


@dataclass(frozen=True)
class Measures:
    """The part of a bundle that one claim worker has loaded: some claims, and the names."""

    claims: Sequence[Measure | TestClaim]
    names: Names
    built_in: bool
    """If this is true, the worker also checks `completes`, `budgets` and the names."""
