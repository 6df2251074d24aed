"""What a cast does to a state, and what the turns after it do."""

from dataclasses import dataclass, replace
from operator import mul

from .arithmetic import draw, mix, pick

DOMAINS = 8
PLACES = 6
LANES = DOMAINS * PLACES
HORIZON = 3
CONSTANTS = [draw(0, domain) & 0xFFFF for domain in range(DOMAINS)]
NO_EVENT = 0


def domain_of(lane: int) -> int:
    """Return the domain that a lane belongs to."""
    return lane // PLACES


@dataclass(frozen=True)
class Effect:
    """An event that will happen in `delay` turns."""

    delay: int
    lane: int
    domain: int
    payload: int
    scheduler: int = NO_EVENT

    def is_valid(self) -> bool:
        """Say whether every field is within its bounds."""
        return (
            1 <= self.delay <= HORIZON
            and 0 <= self.lane < LANES
            and 0 <= self.domain < DOMAINS
            and 0 <= self.payload <= 0xFFFF
        )


@dataclass(frozen=True)
class State:
    """Everything that lasts from one cast to the next."""

    lanes: list[int]
    coupling: list[list[int]]
    queue: list[Effect]

    def is_valid(self) -> bool:
        """Say whether every part has its size and is within its bounds."""
        return (
            len(self.lanes) == LANES
            and all(0 <= value <= 0xFFFF for value in self.lanes)
            and [len(row) for row in self.coupling] == [DOMAINS] * DOMAINS
            and all(1 <= weight <= 255 for row in self.coupling for weight in row)
            and all(effect.is_valid() for effect in self.queue)
        )


@dataclass(frozen=True)
class Event:
    """One write to a lane, with every edge that leads to it."""

    turn: int
    reads: list[int]
    write: int
    value: int
    causes: list[int]
    flow: set[int]
    scheduler: int

    def fields(self) -> list[int]:
        """Return the event as the 11 integers of a record."""
        mask = sum(1 << domain for domain in self.flow)
        return [self.turn, *self.reads, self.write, self.value, *self.causes, mask, self.scheduler]


class Execution:
    """A cast and its horizon, in progress. The state that it starts from is left untouched."""

    def __init__(self, state: State) -> None:
        self.lanes = list(state.lanes)
        self.coupling = state.coupling
        self.queue = list(state.queue)
        self.writers = [NO_EVENT] * LANES
        self.flows = [{domain_of(lane)} for lane in range(LANES)]
        self.events: list[Event] = []
        self.turn = 0

    def act(self, key: int, anchor: int, domain: int, scheduler: int) -> int:
        """Read three lanes, write their avalanche to a lane of `domain`, and return it whole."""
        surge = mix(key ^ self.lanes[anchor] << 32)
        others = [(anchor + PLACES + pick(surge, quarter, 37)) % LANES for quarter in (0, 1)]
        reads = [anchor, *others]
        for lane in reads:
            source = domain_of(lane)
            charge = (self.lanes[lane] + CONSTANTS[source]) * self.coupling[domain][source]
            surge = mix(surge + charge)

        causes = [self.writers[lane] for lane in reads]
        flow = {source for lane in reads for source in self.flows[lane]}
        if scheduler != NO_EVENT:
            flow |= self.events[scheduler - 1].flow

        write = PLACES * domain + pick(surge, 1, PLACES)
        value = surge & 0xFFFF
        self.events.append(Event(self.turn, reads, write, value, causes, flow, scheduler))
        self.lanes[write] = value
        self.writers[write] = len(self.events)
        self.flows[write] = flow
        return surge

    def cast(self, program: list[int], salt: int) -> None:
        """Perform each rune, and queue the effects that the runes schedule."""
        for position, token in enumerate(program):
            rune = token % 64
            domain, opcode = divmod(rune, 8)
            links = opcode % 2 == 1 and position > 0
            anchor = self.events[-1].write if links else PLACES * domain + opcode // 2
            surge = self.act(salt ^ (64 * position + rune), anchor, domain, NO_EVENT)
            if opcode >= 5:
                delay = opcode - 4
                target = pick(surge, 2, DOMAINS)
                scheduler = len(self.events)
                effect = Effect(delay, self.events[-1].write, target, surge >> 48, scheduler)
                self.queue.append(effect)

    def diffuse(self) -> list[int]:
        """Return the lanes once every domain has acted on every other through the coupling."""
        upstream = [self.lanes[(place + 1) % PLACES :: PLACES] for place in range(PLACES)]
        inflows = [
            sum(map(mul, weights, values)) for weights in self.coupling for values in upstream
        ]
        return [(self.lanes[lane] + (inflows[lane] >> 3)) & 0xFFFF for lane in range(LANES)]

    def advance(self) -> None:
        """Let one turn pass: values diffuse, then the effects that are due fire."""
        self.turn += 1
        self.lanes = self.diffuse()
        due = [effect for effect in self.queue if effect.delay == 1]
        waiting = [effect for effect in self.queue if effect.delay > 1]
        self.queue = [replace(effect, delay=effect.delay - 1) for effect in waiting]
        for effect in due:
            self.act(effect.payload, effect.lane, effect.domain, effect.scheduler)


def execute(state: State, program: list[int], salt: int, turns: int) -> tuple[list[Event], State]:
    """Return the events of a cast and of `turns` further turns, and the state after them."""
    execution = Execution(state)
    execution.cast(program, salt)
    for _ in range(turns):
        execution.advance()
    return execution.events, State(execution.lanes, execution.coupling, execution.queue)
