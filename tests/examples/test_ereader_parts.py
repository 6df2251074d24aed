"""The simulator's heap, clock and panel, and the firmware's decoder, one at a time."""

from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from staged import importing_from

with importing_from("ereader/bundle/derive"), importing_from("ereader/bundle/body"):
    from board import panel
    from board.heap import KB, Fault, Heap
    from board.scheduler import Scheduler
    from firmware.chunks import Decoder


def test_the_heap_takes_the_first_hole_that_fits_and_not_the_best():
    heap = Heap()
    large, _, small, _ = (heap.malloc(size, ["internal"]) for size in (800, 4, 100, 4))
    heap.free(small)
    heap.free(large)
    assert heap.malloc(100, ["internal"]) == large


def test_capabilities_choose_the_bank():
    heap = Heap()
    blocks = list(iter(lambda: heap.malloc(128 * KB, ["dma"]), 0))
    assert [heap.bank_of(block).name for block in blocks] == ["sram-0", "sram-0", "sram-1"]
    assert heap.bank_of(heap.malloc(1, ["internal"])).name == "sram-2"
    assert heap.bank_of(heap.malloc(200 * KB, ["8bit"])).name == "psram"
    assert heap.malloc(1, ["psram", "dma"]) == 0


def test_no_block_spans_two_banks():
    assert Heap().malloc(256 * KB + 1, ["internal"]) == 0


def test_realloc_grows_in_place_then_moves_and_keeps_the_block_if_it_cannot():
    heap = Heap()
    first = heap.malloc(100, ["internal"])
    assert heap.realloc(first, 200) == first
    heap.malloc(4, ["internal"])
    moved = heap.realloc(first, 300)
    assert moved == first + 204
    assert heap.realloc(moved, 300 * KB) == 0
    assert heap.bank_of(moved, holding=300).name == "sram-0"


def test_a_double_free_is_told_from_a_wild_one():
    heap = Heap()
    heap.free(block := heap.malloc(8, ["psram"]))
    with pytest.raises(Fault, match="freed already"):
        heap.free(block)
    with pytest.raises(Fault, match="never allocated"):
        heap.free(block + 4)


@given(st.lists(st.tuples(st.sampled_from(["malloc", "free", "realloc"]), st.integers(1, 90 * KB))))
def test_blocks_and_holes_tile_every_bank(calls):
    heap, held = Heap(), []
    for call, size in calls:
        if call == "malloc" or not held:
            held += filter(None, [heap.malloc(size, ["internal"])])
        elif call == "free":
            heap.free(held.pop(size % len(held)))
        else:
            held[0] = heap.realloc(held[0], size) or held[0]
    for bank in heap.banks:
        pieces = [*sorted([*bank.blocks.items(), *bank.holes()]), (bank.start + bank.size, 0)]
        assert all(start + size == after for (start, size), (after, _) in pairwise(pieces))


def test_the_seed_orders_jobs_that_are_due_at_once():
    def order(seed):
        """Return the order in which four jobs run under a seed."""
        clock, done = Scheduler(Random(seed)), []
        for ms, name in [(5, "a"), (5, "b"), (1, "<"), (9, ">")]:
            clock.after(ms, lambda name=name: done.append(name))
        clock.run()
        return "".join(done)

    assert {order(seed) for seed in range(20)} == {"<ab>", "<ba>"}
    assert all(order(seed) == order(seed) for seed in range(20))


@pytest.mark.parametrize(("is_aborted", "physical"), [(False, 4), (True, 3)])
def test_a_frame_is_rendered_then_pending_then_physical(monkeypatch, is_aborted, physical):
    monkeypatch.setattr(panel.emit, "value", lambda *_: None)
    clock, ends = Scheduler(Random(0)), []
    glass = panel.Panel(3, clock, Random(0), ends.append)
    glass.draw(4)
    assert (glass.rendered, glass.pending, glass.physical) == (4, None, 3)
    glass.refresh()
    assert (glass.rendered, glass.pending, glass.physical) == (4, 4, 3)
    with pytest.raises(Fault, match="while the panel read it"):
        glass.draw(5)
    if is_aborted:
        glass.abort()
    clock.run()
    assert (glass.pending, glass.physical, ends) == (None, physical, [not is_aborted])


@given(st.lists(st.text("0a;\r\n", min_size=1)), st.sets(st.integers(1, 120)))
def test_the_decoder_takes_fragments_that_end_anywhere(chunks, cuts):
    framed = "".join(f"{len(chunk):x};n=1\r\n{chunk}\r\n" for chunk in chunks)
    stream = f"HTTP/1.1 200 OK\r\n\r\n{framed}0\r\nExpires: 0\r\n\r\n"
    decoder = Decoder()
    for start, end in pairwise([0, *sorted(cut for cut in cuts if cut < len(stream)), len(stream)]):
        assert not decoder.is_done
        decoder.feed(stream[start:end])
    assert (decoder.body, decoder.is_done) == ("".join(chunks), True)
