"""The command `turn`."""

import json
import shlex
from typing import TYPE_CHECKING, Annotated

from typer import Argument

import physics
from physics.cli.app import AsJson, Exit, command
from physics.cli.options import Text, Texts, option
from physics.cli.terminal import say, say_json, say_outcome
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.ids import short

if TYPE_CHECKING:
    from physics.talk.live.results import Turn


@command
def turn(
    text: Annotated[str, Argument(help="What a caller said.")],
    conversation: Annotated[
        Text, option("ID", "Go on with this conversation, or start it.")
    ] = None,
    given: Annotated[Text, option("JSON", "Facts for the body, as a JSON object.")] = None,
    tag: Annotated[Texts, option("T", "A tag for claims to watch, besides `live`.")] = None,
    as_json: AsJson = False,
) -> Exit:
    """Answer a caller with the head, check the answer against the claims, and record the turn.

    \b
    physics turn "I want my money back" --given '{"item": "sealed"}'
    physics turn "Thank you" --conversation 5f2a9c01d7e4
    """
    from physics.cli.outcomes import exit_code

    result = physics.Workspace().turn(
        text, conversation=conversation, given=_parse_given(given), tags=tag or ()
    )
    if as_json:
        say_json(result.to_json())
    else:
        _show_turn(result)
    return exit_code([result.pressed])


def _parse_given(given: str | None) -> Json:
    """Parse the JSON object of `--given`."""
    from physics.core.documents.strict_json import decoder

    hint = """Write it as in: --given '{"item": "sealed"}'"""
    try:
        facts = decoder.decode("{}" if given is None else given)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"--given is not JSON: {error}.", hint) from None
    if not isinstance(facts, dict):
        raise Refusal("--given is not a JSON object.", hint)
    return facts


def _show_turn(result: "Turn") -> None:
    """Print a turn's reply, its events, where it landed, and any deltas."""
    from physics.cli import describe
    from physics.cli.outcomes import show_details

    trace = result.trace
    if trace is None and not result.deltas:
        say_outcome("unknown: the turn had no outcome", Exit.UNKNOWN)
    if result.say:
        say(result.say, "bold")
    for event in trace.events if trace else ():
        if event.kind != "utterance":
            say(f"  {event}")
    if trace and not trace.events and not result.pressed.usage:
        say(json.dumps(trace.out, ensure_ascii=False), "bold")
    if result.residue:
        say(f"  UNLANDED; it is in residue as {short(result.residue)}", "dim")
    else:
        names = (instance.name + describe.english_only_note(instance) for instance in result.landed)
        say(f"  landed on {', '.join(names)}", "dim")
    show_details(result.pressed, frozen=False)
    say(f'next: physics turn "…" --conversation {shlex.quote(result.conversation)}', "cyan")
