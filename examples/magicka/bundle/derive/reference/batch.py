"""The rules, applied to a whole batch of cases in step."""

from typing import Any

import numpy as np
from arithmetic import FNV_BASIS, Integers, draw, fnv, mix, pick, words
from generators import NO_RUNE, Cases
from layout import ANCHOR, DELAY, DOMAINS, LANES, PAYLOAD, PLACES, TARGET

CONSTANTS = draw(words(0), np.arange(DOMAINS)) & 0xFFFF
WRAPPED = np.arange(2 * LANES) % LANES
# In a batch, an effect also remembers the number and the flow of the event that scheduled it.
SCHEDULED_BY, INHERITED_FLOW = 4, 5


class Batch:
    """Cases that have been cast and have run for `turns` further turns."""

    def __init__(self, cases: Cases, turns: int) -> None:
        self.size = len(cases.salt)
        # Diffusion's sums stay below 2**27, and narrow arrays are what keeps a batch in the cache.
        self.lanes = cases.lanes.astype(np.int32, order="C")
        self.coupling = cases.coupling.astype(np.int32, order="C")
        self.writers = np.zeros((LANES, self.size), np.int32)
        own_domain = (1 << np.arange(LANES) // PLACES).astype(np.uint8)
        self.flows = np.repeat(own_domain[:, None], self.size, axis=1)
        # One slot for each queued effect, then one for each rune. A delay of 0 is an empty slot.
        self.queue = np.zeros((len(cases.queue) + len(cases.runes), 6, self.size), np.int32)
        self.queue[: len(cases.queue), :SCHEDULED_BY] = cases.queue
        self.event_count = np.zeros(self.size, np.int64)
        self.event_digest = np.repeat(FNV_BASIS, self.size)
        self.log: list[tuple[Integers, list[Integers]]] = []
        self.turn = 0

        self._cast(cases)
        while self.turn < turns:
            self.turn += 1
            self._diffuse()
            self._fire()

    def digests(self) -> Integers:
        """Return the digest of each case's record."""
        return fnv(self.lanes, self.event_digest)

    def records(self) -> list[dict[str, Any]]:
        """Return each case's whole record."""
        records = [{"events": [], "lanes": lanes} for lanes in self.lanes.T.tolist()]
        for cases, fields in self.log:
            for case, event in zip(cases.tolist(), np.array(fields).T.tolist(), strict=True):
                records[case]["events"].append(event)
        return records

    def waiting(self, case: int) -> list[list[int]]:
        """Return the effects that are still queued in one case."""
        effects = self.queue[:, :SCHEDULED_BY, case].tolist()
        return [[delay - self.turn, *rest] for delay, *rest in effects if delay > self.turn]

    def _cast(self, cases: Cases) -> None:
        last_written = np.zeros(self.size, np.int64)
        for position, runes in enumerate(cases.runes):
            active = np.flatnonzero(runes != NO_RUNE)
            rune = runes[active]
            opcode, domain = rune & 7, rune >> 3
            anchor = PLACES * domain + (opcode >> 1)
            if position:
                anchor = np.where(opcode & 1, last_written[active], anchor)
            key, none = cases.salt[active] ^ (64 * position + rune), np.zeros_like(rune)
            surge, written, flow = self._act(active, key, anchor, domain, none, none)
            last_written[active] = written

            slot = self.queue[len(cases.queue) + position]
            slot[DELAY, active] = np.maximum(opcode - 4, 0)
            slot[ANCHOR, active] = written
            slot[TARGET, active] = pick(surge, 2, DOMAINS)
            slot[PAYLOAD, active] = (surge >> 48) & 0xFFFF
            slot[SCHEDULED_BY] = position + 1
            slot[INHERITED_FLOW, active] = flow

    def _diffuse(self) -> None:
        grid = self.lanes.reshape(DOMAINS, PLACES, self.size)
        inflow = np.einsum("dsc,spc->dpc", self.coupling, np.roll(grid, -1, axis=1))
        grid += inflow >> 3
        grid &= 0xFFFF

    def _fire(self) -> None:
        """Fire each case's first due effect, then each case's second, and so on."""
        active, slots = np.nonzero(np.equal(self.queue[:, DELAY].T, self.turn))
        while len(active):
            first = np.diff(active, prepend=-1) > 0
            effect = self.queue[slots[first], :, active[first]].T.astype(np.int64, order="C")
            self._act(
                active[first], *effect[[PAYLOAD, ANCHOR, TARGET, SCHEDULED_BY, INHERITED_FLOW]]
            )
            active, slots = active[~first], slots[~first]

    def _act(
        self,
        active: Integers,
        key: Integers,
        anchor: Integers,
        domain: Integers,
        scheduler: Integers,
        flow: Integers,
    ) -> tuple[Integers, Integers, Integers]:
        """Perform one event in each active case. Return its surge, lane written and flow."""
        anchor_value = self.lanes.take(anchor * self.size + active).astype(np.int64)
        surge = mix(key ^ (anchor_value << 32))
        others = [WRAPPED.take(anchor + PLACES + pick(surge, quarter, 37)) for quarter in (0, 1)]
        reads, causes = [anchor, *others], []
        for lane in reads:
            cell, source = lane * self.size + active, lane // PLACES
            weight = self.coupling.take((DOMAINS * domain + source) * self.size + active)
            charge = np.multiply(self.lanes.take(cell) + CONSTANTS.take(source), weight)
            surge = mix(surge + charge)
            causes.append(self.writers.take(cell).astype(np.int64))
            flow = flow | self.flows.take(cell)

        written, value = PLACES * domain + pick(surge, 1, PLACES), surge & 0xFFFF
        cell = written * self.size + active
        self.event_count[active] += 1
        self.lanes.reshape(-1)[cell] = value
        self.writers.reshape(-1)[cell] = self.event_count[active]
        self.flows.reshape(-1)[cell] = flow

        fields = [np.full_like(key, self.turn), *reads, written, value, *causes, flow, scheduler]
        self.event_digest[active] = fnv(fields, self.event_digest[active])
        self.log.append((active, fields))
        return surge, written, flow
