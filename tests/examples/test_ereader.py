"""The e-reader: its scenarios do what they say, and each claim objects to its own fault."""

import pytest
from physics_examples.ereader.story import FAULTS, TAGS
from staged import Example, told, values
from verifier import Verifier

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """Return the e-reader example, clicked on its nine scenarios under eight seeds."""
    example = Example.copy_example("ereader", tmp_path_factory.mktemp("ereader"))
    for tag in TAGS:
        setups = example.root / f"setups/{tag}.yaml"
        example.mint(setups, world="board.Reader", tags=[tag], seeds=range(1, 9))
    assert example.click().sha
    return example


@pytest.fixture(scope="module")
def played(reader):
    """Return each scenario's events under every seed, by the scenario's name."""
    by_name = {}
    for setup, events in reader.traces():
        by_name.setdefault(setup["name"], []).append(events)
    assert len(by_name) == 9
    return by_name


def test_an_unindexed_page_is_found_by_reading_from_the_start(played):
    for events in played["one tap on an unindexed page"]:
        assert values(events, "read")[0]["offset"] == 0
        assert values(events, "panel") == [{"refreshes": 4}, {"commits": 4}]


def test_a_tap_while_busy_aborts_a_refresh_that_never_commits(played):
    for events in played["a tap while busy"]:
        assert values(events, "panel") == [
            *({"refreshes": 4}, {"aborts": 4}),
            *({"refreshes": 5}, {"commits": 5}),
        ]
        assert [shown["panel"] for shown in values(events, "shown")] == [3, 5]


def test_rapid_taps_end_on_the_last_page_by_more_than_one_path(played):
    runs = played["three rapid taps"]
    assert {values(events, "shown")[-1]["panel"] for events in runs} == {6}
    assert len({str(values(events, "panel")) for events in runs}) > 1


def test_a_slow_read_is_overtaken_by_the_second_tap(played):
    for events in played["a tap during a slow read"]:
        names = [event["name"] for event in events]
        assert names[: names.index("read")].count("requested") == 2
        assert not values(events, "panel")


def test_the_card_gives_some_short_reads(played):
    runs = played["one tap on an unindexed page"]
    assert {read["got"] < read["asked"] for run in runs for read in values(run, "read")} == {
        True,
        False,
    }


def test_tls_runs_out_of_memory_only_on_the_fragmented_heap(played):
    ran_out = {
        name for name, runs in played.items() if any(values(run, "reported") for run in runs)
    }
    assert ran_out == {"a TLS handshake on a fragmented heap"}


def test_two_downloads_share_a_connection_and_one_outlasts_a_silence(played):
    for events in played["keep-alive"]:
        assert (len(values(events, "handshake")), len(values(events, "saved"))) == (1, 2)
    for events in played["a quiet gap in a chunked stream"]:
        assert values(events, "quiet") == [750]
        assert values(events, "saved") == [{"path": "/one", "intact": True}]


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_a_fault_of_the_story_contradicts_its_own_claim_alone(reader, fault):
    assert reader.objectors(fault.path, fault.old, fault.new) == {fault.claim}


FREE = 'emit.act("free", address=self.buffer)'


@pytest.mark.parametrize(
    ("claim", "file", "old", "new"),
    [
        ("no-faults", "downloads", FREE, f"{FREE}; {FREE}"),
        ("nothing-leaks", "downloads", FREE, "pass"),
        ("downloads-arrive", "downloads", "PATIENCE_MS = 5000", "PATIENCE_MS = 700"),
        ("one-handshake", "downloads", FREE, f"{FREE}; self.is_connected = False"),
        ("fragmented-heap-runs-out", "downloads", 'emit.act("report", error=error)', "pass"),
        ("page-agrees", "pages", "committed and self", "self"),
    ],
)
def test_each_other_claim_can_fail(reader, claim, file, old, new):
    assert claim in reader.objectors(f"body/firmware/{file}.py", old, new)


@pytest.mark.long
def test_the_story_ends_on_a_thousand_seeds(tmp_path):
    assert "no delta in 9,000 scenarios" in told("ereader", tmp_path)[-1]["output"]
    workspace = Example(tmp_path).workspace
    assert [[*grave["cites"]] for grave in workspace.graveyard()] == [
        [fault.claim] for fault in reversed(FAULTS)
    ]
    assert Verifier(tmp_path).head == workspace.status().head
