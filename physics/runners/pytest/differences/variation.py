"""Making a new program from one that ran: other values, other arguments, and other calls."""

import re
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from physics.runners.pytest.differences.arguments import Arguments, Draft, awaited
from physics.runners.pytest.differences.corpus import Entry
from physics.runners.pytest.differences.knowledge import Knowledge, Member, Sample, function_name
from physics.runners.pytest.differences.programs import (
    Call,
    Literal,
    Program,
    is_an_import,
    needed_for,
    parsed,
    split,
)
from physics.runners.pytest.differences.values import Values, as_text, display, spell_text

MOST_STATEMENTS = 45

_OPERATORS = {
    **{
        f"__{name}__": f"$ {sign} @"
        for name, sign in zip(
            "eq ne lt le gt ge add sub mul truediv floordiv mod and or xor iadd".split(),
            "== != < <= > >= + - * / // % & | ^ +".split(),
            strict=True,
        )
    },
    **{f"__{name}__": f"{name}($)" for name in "len bool str repr int float next".split()},
    "__radd__": "@ + $",
    "__neg__": "-$",
    "__invert__": "~$",
    "__hash__": "hash($) == hash(@)",
    "__iter__": "iter($)",
    "__reversed__": "reversed($)",
    "__format__": "format($, #)",
    "__contains__": "# in $",
    "__getitem__": "$[#]",
    "__setitem__": "$[#] = #",
    "__delitem__": "del $[#]",
    "__exit__": "$.__exit__(None, None, None)",
    "__aexit__": "$.__aexit__(None, None, None)",
    "__copy__": "copy.copy($)",
    "__deepcopy__": "copy.deepcopy($)",
    **dict.fromkeys(
        ["__reduce__", "__getstate__", "__setstate__"], "pickle.loads(pickle.dumps($))"
    ),
}
"""In these forms `$` is the object, `@` is another like it, and each `#` is an argument."""

_CHANGES = {
    "list": ["$.clear()", "$.append(0)", "$.reverse()"],
    "dict": ["$.clear()", "$['a'] = 0"],
    "set": ["$.clear()", "$.add(0)"],
    "bytearray": ["$.clear()"],
}
"""A caller may change its own container, which shows whether the project shares it."""


class Variation:
    """Makes new programs by a few random changes each."""

    def __init__(self, random: Random, knowledge: Knowledge, values: Values) -> None:
        self._random = random
        self._knowledge = knowledge
        self._values = values
        self._arguments = Arguments(random, knowledge, values)
        self._changes: dict[Callable[[Draft, Entry], None], float] = {
            self._vary_literal: 26,
            self._match_comparison: 7,
            self._change_type: 7,
            self._replace_argument: 9,
            self._add_argument: 12,
            self._drop_argument: 4,
            self._use_member: 16,
            self._change_callee: 4,
            self._repeat: 7,
            self._delete: 3,
            self._move: 2,
            self._change_container: 4,
            self._take_part: 2,
            self._second_object: 2,
            self._enter: 2,
        }

    def vary(self, entry: Entry) -> Program:
        """Return a program that differs from an entry's by a few changes."""
        draft = Draft(entry.program, entry.kinds)
        count = self._random.choice([1, 1, 1, 2, 2, 3, 4])
        for change in self._random.choices(
            list(self._changes), list(self._changes.values()), k=count
        ):
            change(draft, entry)
        program = draft.finish()
        return program if len(program) <= MOST_STATEMENTS else entry.program

    def invent(self) -> Program:
        """Return a new program that calls one of the public names that lead to the change."""
        draft, entry = Draft((), {}), Entry((), {}, frozenset(), (), (), 0)
        self._enter(draft, entry)
        for _ in range(self._random.choice([0, 1, 1, 2, 3])):
            self._use_member(draft, entry)
        return draft.finish()

    def _choose(self, draft: Draft, entry: Entry, part: str) -> Any:
        """Return one of the draft's `literals` or `calls`, or None. The place is its statement.

        A statement that ran code near the change is likelier than another.
        """
        weights = [
            min(len(getattr(parsed(statement), part)), 3) * (4 if statement in entry.busy else 1)
            for statement in draft.statements
        ]
        if not any(weights):
            return None
        (draft.place,) = self._random.choices(range(len(weights)), weights)
        return self._random.choice(getattr(parsed(draft.statements[draft.place]), part))

    def _replace(self, draft: Draft, literal: Literal, text: str) -> None:
        """Put a text in place of a literal in the statement at the draft's place."""
        draft.statements[draft.place] = literal.span.replace(draft.statements[draft.place], text)

    def _vary_literal(self, draft: Draft, entry: Entry) -> None:
        """Give a literal another value of its type. Sometimes all its copies get that value."""
        if not (literal := self._choose(draft, entry, "literals")):
            return
        old = literal.span.of(draft.statements[draft.place])
        new = self._values.vary(literal, draft.statements[draft.place])
        roll = self._random.random()
        if roll < 0.15:
            for number, statement in enumerate(draft.statements):
                copies = {
                    one.span for one in parsed(statement).literals if one.span.of(statement) == old
                }
                for span in sorted(copies, reverse=True):
                    draft.statements[number] = span.replace(draft.statements[number], new)
            return
        if roll < 0.27:  # Values that happen to be equal are a common edge.
            alike = (one for statement in draft.statements for one in parsed(statement).literals)
            if scalars := [
                one.value for one in alike if one.kind is literal.kind in (int, float, str)
            ]:
                new = ascii(self._random.choice(scalars))
        self._replace(draft, literal, new)

    def _match_comparison(self, draft: Draft, entry: Entry) -> None:
        """Change a literal so that one side of a comparison in the source may equal the other."""
        if not entry.compared:
            return self._vary_literal(draft, entry)
        seen, wanted = self._random.sample(self._random.choice(entry.compared), 2)
        if type(wanted) in (int, float):
            wanted += self._random.choice([0, 0, 0, 1, -1])
        found = [
            (number, literal, text)
            for number, statement in enumerate(draft.statements)
            for literal in parsed(statement).literals
            if (text := _substituted(literal, seen, wanted))
        ]
        exact = [one for one in found if one[1].value == seen]
        if found:
            choices = exact if exact and self._random.random() < 0.7 else found
            draft.place, literal, text = self._random.choice(choices)
            self._replace(draft, literal, text)

    def _change_type(self, draft: Draft, entry: Entry) -> None:
        """Put a value of a related type, or an odd one, in place of a literal."""
        if not (literal := self._choose(draft, entry, "literals")):
            return
        kind, value, words = literal.kind, literal.value, self._knowledge.near_words
        choices = [self._arguments.odd()]
        if kind is list:
            choices += [f"iter({display(list, value)})", display(tuple, value)]
        elif kind is tuple:
            choices.append(display(list, value))
        elif kind is int and words & {"float", "round", "int", "ceil", "floor", "divmod"}:
            choices += [repr(value + part) for part in (0.0, 0.5) if abs(value) < 1e30]
        elif kind is float and abs(value) < 1e30:
            choices.append(repr(int(value)))
            if words & {"isfinite", "isnan", "isinf", "inf", "nan"}:
                choices += ["float('inf')", "float('-inf')", "float('nan')"]
        elif kind in (str, bytes) and words & {"bytes", "decode", "encode"}:
            choices.append(spell_text(as_text(value), bytes if kind is str else str))
        self._replace(draft, literal, self._random.choice(choices))

    def _edit_call(
        self,
        draft: Draft,
        entry: Entry,
        edit: Callable[[Call, Member, list[tuple[str, str]]], None],
    ) -> None:
        """Choose a call, and have a function change the list of its arguments."""
        if call := self._choose(draft, entry, "calls"):
            arguments = call.texts(draft.statements[draft.place])
            edit(call, self._knowledge.member_called(call, draft.kinds), arguments)
            draft.statements[draft.place] = call.rewritten(draft.statements[draft.place], arguments)

    def _replace_argument(self, draft: Draft, entry: Entry) -> None:
        """Pass another value for one of a call's arguments."""

        def edit(call: Call, member: Member, arguments: list[tuple[str, str]]) -> None:
            """Replace one argument whose parameter is known."""
            parameters = list(member.bind([keyword for keyword, _ in arguments]))
            if known := [(number, one) for number, one in enumerate(parameters) if one]:
                number, parameter = self._random.choice(known)
                value = self._arguments.value_for(function_name(call), parameter, draft)
                if not parameter.annotation and self._random.random() < 0.1:
                    value = self._arguments.odd()
                arguments[number] = arguments[number][0], value

        self._edit_call(draft, entry, edit)

    def _add_argument(self, draft: Draft, entry: Entry) -> None:
        """Pass an optional argument that a call leaves out."""

        def edit(call: Call, member: Member, arguments: list[tuple[str, str]]) -> None:
            """Append one argument."""
            keywords = [keyword for keyword, _ in arguments]
            arguments += self._arguments.optional(function_name(call), member, keywords, draft)

        self._edit_call(draft, entry, edit)

    def _drop_argument(self, draft: Draft, entry: Entry) -> None:
        """Leave out one of a call's optional arguments, so that its default is used."""

        def edit(call: Call, member: Member, arguments: list[tuple[str, str]]) -> None:
            """Remove a keyword argument, or the last positional one."""
            keywords = [keyword for keyword, _ in arguments]
            optional = [
                number
                for number, one in enumerate(member.bind(keywords))
                if not (one and one.is_required) and number >= keywords.count("") - 1
            ]
            if optional:
                del arguments[self._random.choice(optional)]

        self._edit_call(draft, entry, edit)

    def _somewhere_after(self, name: str, draft: Draft) -> None:
        """Move the draft's place to after a name's definition, and most often to the end."""
        statements = draft.statements
        defined = (n for n, statement in enumerate(statements) if name in parsed(statement).defines)
        first, last = next(defined, len(statements) - 1) + 1, len(statements)
        draft.place = last if self._random.random() < 0.6 else self._random.randint(first, last)

    def _use_member(self, draft: Draft, entry: Entry) -> None:
        """Add a statement that calls, reads or sets a member of one of the program's objects."""
        knowledge, random = self._knowledge, self._random
        draft.place = len(draft.statements)
        uses, weights = [], []
        for owner in draft.names():
            kind = draft.kinds[owner]
            is_an_instance = kind.endswith("()")
            for name, member in knowledge.members(kind).items():
                weight = knowledge.relevance(
                    name if is_an_instance or name != "__call__" else owner
                )
                uses.append((owner, name, member))
                weights.append(weight if is_an_instance else (weight - 0.9) / 3)
        if not uses:
            return
        ((owner, name, member),) = random.choices(uses, weights)
        self._somewhere_after(owner, draft)
        if name in _OPERATORS:
            text = self._operation(owner, name, member, draft)
        elif member.sort in ("function", "coroutine"):
            callee = owner if name == "__call__" else f"{owner}.{name}"
            text = f"{callee}({self._arguments.for_a_call(callee.split('.')[-1], member, draft)})"
        elif member.sort == "settable" and random.random() < 0.7:
            value = self._arguments.value_for(name, knowledge.parameter_named(name), draft)
            text = f"{owner}.{name} = {value}"
        else:
            text = f"{owner}.{name}"
        if re.match(r"del |[\w.]+(\[.*\])? = ", text):
            draft.add(text)
        else:
            draft.assign(awaited(text, member))

    def _operation(self, owner: str, name: str, member: Member, draft: Draft) -> str:
        """Return the use of a special method, as Python's own syntax has it."""
        parameters = iter(member.parameters)
        keys = [
            literal.span.of(statement)
            for statement in draft.statements
            for literal in parsed(statement).literals
            if statement[literal.span.start - 1] in "[("
        ]

        def operand(match: re.Match[str]) -> str:
            """Return the text for one mark of the form."""
            if match[0] == "$":
                return owner
            parameter = next(parameters, self._knowledge.parameter_named("other"))
            roll = self._random.random()
            if match[0] == "@" and roll < 0.8:
                return self._arguments.instance(draft.kinds[owner], draft) or owner
            if keys and roll < 0.6:
                return self._random.choice(keys)
            return self._arguments.value_for(name, parameter, draft)

        return re.sub(r"[$@#]", operand, _OPERATORS[name])

    def _change_callee(self, draft: Draft, entry: Entry) -> None:
        """Pass a call's arguments to another method, class or function that is near the change."""
        if not (call := self._choose(draft, entry, "calls")):
            return
        knowledge, kind = self._knowledge, draft.kinds.get(call.owner, "")
        statement = draft.statements[draft.place]
        if call.member != "__call__":
            if names := [name for name in knowledge.members(kind) if name[0] != "_"]:
                (name,) = self._random.choices(names, list(map(knowledge.relevance, names)))
                draft.statements[draft.place] = call.callee.replace(
                    statement, f"{call.owner}.{name}"
                )
        elif ":" in kind and (chosen := self._choose_entry()):
            module, name, draft.kinds[name] = chosen
            draft.statements[draft.place] = call.callee.replace(statement, name)
            draft.add(f"from {module} import {name}")

    def _steps(self, draft: Draft) -> Sequence[int]:
        """Return the positions of the statements that are not imports."""
        return [n for n, statement in enumerate(draft.statements) if not is_an_import(statement)]

    def _repeat(self, draft: Draft, entry: Entry) -> None:
        """Do one of the program's steps again later, perhaps with another value."""
        if not (steps := self._steps(draft)):
            return
        weights = [3 if draft.statements[number] in entry.busy else 1 for number in steps]
        (number,) = self._random.choices(steps, weights)
        variable, text = split(draft.statements[number])
        for _ in range(self._random.choice([1, 1, 1, 2, 4])):
            end = len(draft.statements)
            draft.place = self._random.choice(
                [number + 1, end, self._random.randint(number + 1, end)]
            )
            again = self._values.vary_inside(text) if self._random.random() < 0.5 else text
            if variable:
                draft.assign(again, draft.kinds.get(variable, ""))
            else:
                draft.add(again)

    def _delete(self, draft: Draft, entry: Entry) -> None:
        """Leave out a step whose result no other uses."""
        used = {name for statement in draft.statements for name in parsed(statement).uses}
        steps = [
            n for n in self._steps(draft) if used.isdisjoint(parsed(draft.statements[n]).defines)
        ]
        if len(steps) > 1:
            del draft.statements[self._random.choice(steps)]

    def _move(self, draft: Draft, entry: Entry) -> None:
        """Move a step to another place after those that it needs."""
        if len(steps := self._steps(draft)) > 2:
            statement = draft.statements.pop(self._random.choice(steps[1:]))
            uses, statements = parsed(statement).uses, draft.statements
            needed = (
                n for n, one in enumerate(statements) if uses.intersection(parsed(one).defines)
            )
            draft.place = self._random.randint(max(needed, default=0), len(statements) - 1) + 1
            draft.add(statement)

    def _change_container(self, draft: Draft, entry: Entry) -> None:
        """Change a list, set or dictionary that was passed or returned, and then go on."""
        draft.place = len(draft.statements)
        containers = [(name, draft.kinds[name]) for name in draft.names()]
        containers += [(part, text.partition("(")[0]) for part, text in entry.parts]
        if not (containers := [one for one in containers if one[1] in _CHANGES]):
            return
        name, kind = self._random.choice(containers)
        self._somewhere_after(re.split(r"\W", name)[0], draft)
        draft.add(self._random.choice(_CHANGES[kind]).replace("$", name))
        if self._random.random() < 0.5:
            self._second_object(draft, entry)
        elif steps := [one for one in draft.statements if one in entry.busy and split(one)[0]]:
            draft.place = len(draft.statements)
            draft.assign(split(self._random.choice(steps))[1])

    def _take_part(self, draft: Draft, entry: Entry) -> None:
        """Give a variable to an object inside another, so that its own members can be used."""
        if objects := [part for part, text in entry.parts if text.startswith("<")]:
            draft.place = len(draft.statements)
            draft.assign(self._random.choice(objects))

    def _second_object(self, draft: Draft, entry: Entry) -> None:
        """Make one of the program's results again from scratch, which shows any shared state."""
        if variables := [name for one in draft.statements if (name := split(one)[0])]:
            variable = self._random.choice(variables)
            support = tuple(needed_for([variable], draft.statements))
            draft.place = len(draft.statements)
            draft.include(Sample(variable, support, draft.kinds.get(variable, "")))

    def _choose_entry(self) -> tuple[str, str, str] | None:
        """Return the module, name and kind of a public name that leads to the change, if any."""
        if not (entries := self._knowledge.clues.entries):
            return None
        (entry,) = self._random.choices(entries, [4.0 ** -one[3] for one in entries])
        return entry[:3]

    def _enter(self, draft: Draft, entry: Entry) -> None:
        """Add a use of a public name that leads to the change."""
        if not (chosen := self._choose_entry()):
            return
        module, name, kind = chosen
        draft.place = len(draft.statements)
        if name in self._knowledge.clues.classes and self._random.random() < 0.6:
            self._arguments.of_type(name, draft)
        elif kind == f"{module}:{name}":
            self._arguments.construct(module, name, draft)
        else:
            draft.add(f"from {module} import {name}")
            draft.assign(name, kind)


def _substituted(literal: Literal, seen: Any, wanted: Any) -> str:
    """Return a literal changed so that what gave `seen` may give `wanted`, or else ""."""
    kind, value = literal.kind, literal.value
    is_a_number = type(seen) in (int, float) and type(wanted) in (int, float)
    if kind in (int, float):
        return repr(kind(value + wanted - seen)) if is_a_number and abs(value) < 1e30 else ""
    if is_a_number and kind in (str, bytes, list, tuple) and len(value) == seen:
        if not (
            value and type(wanted) is int and 0 <= wanted <= (1200 if kind in (str, bytes) else 40)
        ):
            return ""
        resized = (value + value[-1:] * wanted)[:wanted]
        return ascii(resized) if kind in (str, bytes) else display(kind, resized)
    if kind not in (str, bytes):
        return ""
    old, new = (as_text(one) if type(one) in (str, bytes) else str(one) for one in (seen, wanted))
    text = as_text(value)
    return spell_text(text.replace(old, new, 1), kind) if old in text and (old or not text) else ""
