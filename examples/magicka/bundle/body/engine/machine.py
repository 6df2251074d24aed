"""The machine: one flat tape of inputs, one agenda of jobs, one loop.

Runes and effects are not told apart while it runs. Both are loaded as jobs that are due in some
turn, runes in turn 0, and a job may append another to the agenda.
"""

import numpy as np

from .words import FNV_BASIS, Table, absorb, draw, kernel, mix_sum, pick

# The tape. Lanes come first, at 0. Runes follow the effects, which take four cells each.
COUPLING, SALT, EFFECT_COUNT, RUNE_COUNT, EFFECTS = 48, 112, 113, 114, 115
# The columns of the agenda. A job with a negative ANCHOR links to the lane written last.
DUE, ANCHOR, DOMAIN, KEY, SCHEDULER, ECHO_DELAY = range(6)
# The scratch row: each lane's writer and flow, the lanes in pairs, and the digest of the events.
WRITERS, FLOWS, PAIRS, DIGEST = 0, 48, 96, 120

EVENT_FIELDS = 11
CONSTANTS = np.array([draw(0, lane // 6) & 0xFFFF for lane in range(48)])
DOMAIN_OF = np.arange(48) // 6
WRAPPED = np.arange(96) % 48


def workbench(effects: int, runes: int) -> tuple[Table, Table, Table]:
    """Return an agenda, a scratch row and an event log that are large enough for a tape."""
    jobs = effects + 2 * runes
    return (
        np.zeros((jobs, 6), np.int64),
        np.zeros(DIGEST + 1, np.int64),
        np.zeros((jobs, EVENT_FIELDS), np.int64),
    )


@kernel("int64(int64[::1], int64[:, ::1])")
def load(tape: Table, agenda: Table) -> int:
    """Turn the tape's effects and runes into jobs, and return how many there are."""
    effects = tape[EFFECT_COUNT]
    for job in range(effects):
        for column in range(4):
            agenda[job, column] = tape[EFFECTS + 4 * job + column]
        agenda[job, SCHEDULER] = 0
        agenda[job, ECHO_DELAY] = 0
    for position in range(tape[RUNE_COUNT]):
        job, rune = effects + position, tape[EFFECTS + 4 * effects + position]
        agenda[job, DUE] = 0
        agenda[job, ANCHOR] = -1 if rune & 1 and position else 6 * (rune >> 3) + (rune >> 1 & 3)
        agenda[job, DOMAIN] = rune >> 3
        agenda[job, KEY] = tape[SALT] ^ (64 * position + rune)
        agenda[job, SCHEDULER] = 0
        agenda[job, ECHO_DELAY] = (rune & 7) - 4
    jobs: int = effects + tape[RUNE_COUNT]
    return jobs


@kernel("void(int64[::1], int64[::1])")
def diffuse(tape: Table, scratch: Table) -> None:
    """Diffuse the tape's lanes in place.

    An inflow stays below 2**27, so two places share a word and one multiplication serves both.
    """
    for source in range(8):
        lane, pair = 6 * source, PAIRS + 3 * source
        scratch[pair] = tape[lane + 1] | tape[lane + 2] << 32
        scratch[pair + 1] = tape[lane + 3] | tape[lane + 4] << 32
        scratch[pair + 2] = tape[lane + 5] | tape[lane] << 32
    for domain in range(8):
        for pair in range(3):
            inflows, lane = 0, 6 * domain + 2 * pair
            for source in range(8):
                inflows += tape[COUPLING + 8 * domain + source] * scratch[PAIRS + 3 * source + pair]
            tape[lane] = (tape[lane] + (inflows >> 3)) & 0xFFFF
            tape[lane + 1] = (tape[lane + 1] + (inflows >> 35)) & 0xFFFF


@kernel("int64(int64[::1], int64, int64[:, ::1], int64[::1], int64[:, ::1])")
def run(tape: Table, turns: int, agenda: Table, scratch: Table, log: Table) -> int:
    """Run a tape, leaving the final lanes on it. Return the number of events in the log."""
    jobs = load(tape, agenda)
    for lane in range(48):
        scratch[WRITERS + lane] = 0
        scratch[FLOWS + lane] = 1 << DOMAIN_OF[lane]
    events = written = 0
    digest = FNV_BASIS
    for turn in range(turns + 1):
        if turn:
            diffuse(tape, scratch)
        for job in range(jobs):
            if agenda[job, DUE] != turn:
                continue
            lane = anchor = written if agenda[job, ANCHOR] < 0 else agenda[job, ANCHOR]
            domain, scheduler = agenda[job, DOMAIN], agenda[job, SCHEDULER]
            surge = aim = mix_sum(agenda[job, KEY] ^ tape[anchor] << 32, 0)
            flow = log[scheduler - 1, 9] if scheduler else 0
            for read in range(3):
                weight = tape[COUPLING + 8 * domain + DOMAIN_OF[lane]]
                surge = mix_sum(surge, (tape[lane] + CONSTANTS[lane]) * weight)
                flow |= scratch[FLOWS + lane]
                log[events, 1 + read] = lane
                log[events, 6 + read] = scratch[WRITERS + lane]
                lane = WRAPPED[anchor + 6 + pick(aim, read, 37)]
            written = 6 * domain + pick(surge, 1, 6)
            log[events, 0] = turn
            log[events, 4] = written
            log[events, 5] = tape[written] = surge & 0xFFFF
            log[events, 9] = scratch[FLOWS + written] = flow
            log[events, 10] = scheduler
            for field in range(EVENT_FIELDS):  # Here, it overlaps with the next event's mixing.
                digest = absorb(digest, log[events, field])
            events += 1
            scratch[WRITERS + written] = events
            if agenda[job, ECHO_DELAY] > 0:
                agenda[jobs, DUE] = agenda[job, ECHO_DELAY]
                agenda[jobs, ANCHOR] = written
                agenda[jobs, DOMAIN] = pick(surge, 2, 8)
                agenda[jobs, KEY] = surge >> 48 & 0xFFFF
                agenda[jobs, SCHEDULER] = events
                agenda[jobs, ECHO_DELAY] = 0
                jobs += 1
    scratch[DIGEST] = digest
    return events
