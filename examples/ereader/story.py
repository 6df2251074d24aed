"""The story that `physics demo ereader` plays."""

from pathlib import Path

from physics.cli.stories import Stage

from ..props import Fault, copy_example

TAGS = ("pages", "network", "fragmented")
FAULTS = [
    Fault(
        "deaf-while-busy",
        "Ignore taps during a refresh",
        "last-page-arrives",
        "body/firmware/pages.py",
        "self.wanted + by)",
        "self.wanted + by * (self.refreshing is None))",
        "This firmware loses a tap. The delta has the timeline, the seed and the trace.",
    ),
    Fault(
        "hasty",
        "Say that a page is shown as its refresh starts",
        "page-agrees",
        "body/firmware/pages.py",
        'emit.act("refresh")',
        'emit.act("refresh")\n            emit.act("showing", page=page)',
        "This one is wrong only for a moment, and right in the end. Claims hold at every event.",
    ),
    Fault(
        "internal-frame",
        "Keep the frame in fast memory",
        "buffers-in-psram",
        "body/firmware/__init__.py",
        'FRAME_BYTES, "psram"',
        'FRAME_BYTES, "internal"',
        "And this one works, but takes internal memory that TLS will need.",
    ),
]


def tell(stage: Stage) -> None:
    """Click the firmware, bury three faults, and click it again on a thousand seeds."""
    copy_example(Path(__file__).parent, stage.folder)
    stage.narrate(
        "The body is an e-reader's firmware. Its world is a simulated board, which interrupts it,"
        " does what the firmware asks, and writes the trace. Freeze nine scenarios, on ten seeds."
    )
    stage.run("physics init")
    mint(stage, "1:10")
    stage.run('physics click -m "Turn pages, and download"')
    for fault in FAULTS:
        fault.bury(stage)
    stage.narrate("A seed decides latencies, short reads, fragments and who wins a tie. Try 1,000.")
    mint(stage, "1:1000")
    stage.run('physics click -m "Hold on a thousand seeds"')


def mint(stage: Stage, seeds: str) -> None:
    """Mint each file of setups under its own tag, on a range of seeds such as "1:10"."""
    for tag in TAGS:
        setups = f"--setups setups/{tag}.yaml --tag {tag}"
        stage.run(f"physics mint {setups} --world board.Reader --seeds {seeds}")
