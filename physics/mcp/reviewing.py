"""The tool `review`, which needs no workspace."""

from pathlib import Path
from typing import Annotated

from mcp_types import CallToolResult
from pydantic import Field

from physics.data.errors import Command, Refusal
from physics.mcp.commands import Call, Tool, run_words


def review_tool(home: Path) -> Tool:
    async def review(
        call: Call,
        base: Annotated[str, Field(description="A git revision. Empty: the default branch.")] = "",
        budget: Annotated[
            float | None, Field(description="Seconds for planted bugs.", ge=0)
        ] = None,
        only: Annotated[str | None, Field(description="Look for just this finding, by id.")] = None,
        strict: Annotated[bool, Field(description="Count notes as deltas.")] = False,
    ) -> CallToolResult:
        """See what your branch did to the tests. Mend each of `deltas`: its `witness` shows why."""
        if base.startswith("-"):
            raise Refusal(f"{base!r:.80} is not a git revision.", "Name a branch or a commit.")
        options = {"budget": None if budget is None else str(budget), "only": only}
        flags = map("=".join, Command("review", (), {**options, "strict": strict}).flags())
        return await run_words(call, ["review", "--json", *flags, *filter(None, [base])], home)

    return review
