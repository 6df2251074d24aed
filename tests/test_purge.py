"""`physics purge` takes a file's content out of the record, which stays whole."""

import json

import pytest
from gates import TOTAL
from verifier import Verifier

from physics import Refusal
from physics.core.ids import hash_bytes

TOKEN = "tok_4f9a1c77e02b58d3aa61c0de"


@pytest.fixture
def leaked(shop):
    """On main, the token is in objects, a grave, a delta, an explanation and a trace."""
    shop.git("switch", "main")
    shop.write("keys.py", f"KEY = '{TOKEN}'\n")
    shop.edit("prices.py", "def total", "import keys\ndef total")
    assert shop.click().sha
    shop.write("keys.py", f"KEY = '{TOKEN}' + 1\n")
    assert shop.click().grave
    shop.write("conftest.py", "import keys\n")
    assert shop.click().grave
    (shop.root / "conftest.py").unlink()
    shop.write("keys.py", "KEY = None\n")
    shop.commit()
    shop.git("switch", "-C", "work")
    assert shop.holds(TOKEN)
    return shop


@pytest.mark.slow
def test_nothing_of_a_purged_file_is_left_and_check_passes(leaked, tmp_path):
    purged = leaked.json("purge", "keys.py", "--why", "It held a token")
    assert (purged["versions"], purged["deaths"]) == (2, ["purge:keys.py"])
    assert not leaked.holds(TOKEN[:12])
    leaked.commit()
    clone = leaked.clone(tmp_path / "clone")
    clone.git("branch", "main", "origin/main")
    checked = clone.workspace.check()
    assert (checked.breaches, checked.leftovers) == ([], []) and Verifier(clone.workspace.root).head
    assert [death["label"] for death in clone.workspace.check(since="main").deaths] == [
        "purge:keys.py"
    ]
    assert not clone.check(allow_deaths=purged["deaths_digest"]).breaches
    for entry in clone.workspace.log():
        assert clone.workspace.show(entry["candidate"]) if "candidate" in entry.fields else entry
    assert clone.workspace.report(tmp_path / "report.html") and clone.click().sha
    clone.break_total()
    assert [delta.cites for delta in clone.click().pressed.deltas] == [TOTAL]
    clone.write("keys.py", f"KEY = '{TOKEN}'\n")
    assert clone.click().grave and not clone.holds(TOKEN)


@pytest.mark.slow
def test_a_purge_can_rewrite_nothing_in_the_ledger_but_deltas(leaked):
    root = leaked.workspace.root
    before = set(root.glob("ledger/*"))
    leaked.workspace.purge("keys.py", why="It held a token")
    (record,) = set(root.glob("ledger/*")) - before
    header, entry = map(json.loads, record.read_bytes().splitlines())
    row = next(each for each in entry["purged"]["rewritten"] if each["path"].startswith("ledger/"))
    forged = (root / row["path"]).read_bytes().replace(b'"seat": "test"', b'"seat": "other"')
    (root / row["path"]).write_bytes(forged)
    assert "has changed" in leaked.workspace.check().breaches[0].detail
    row["id"] = hash_bytes("object", forged)
    record.unlink()
    data = f"{json.dumps(header)}\n{json.dumps(entry)}\n".encode()
    record.with_stem(hash_bytes("ledger", data)).write_bytes(data)
    details = [breach.detail for breach in leaked.workspace.check(since="main").breaches]
    assert any("more of it than its deltas" in detail for detail in details)


@pytest.mark.slow
def test_a_value_that_a_failing_test_printed_goes_too(shop):
    shop.write("settings.py", "LOGIN = ('admin', 'Tr0ub4dor')\n")
    shop.write(
        "tests/test_login.py", "import settings\ndef test_it():\n    assert not settings.LOGIN\n"
    )
    assert shop.click().grave and shop.holds("Tr0ub4dor")
    shop.workspace.purge("settings.py", why="It held a password")
    assert not shop.holds("Tr0ub4dor") and not shop.workspace.check().breaches


def test_the_claims_of_a_purged_file_die_with_it(shop):
    path = TOTAL.partition("::")[0]
    with pytest.raises(Refusal, match="needs a reason"):
        shop.workspace.purge(path, why=" ")
    with pytest.raises(Refusal, match=r"Did you mean 'prices\.py'"):
        shop.workspace.purge("price.py", why="A slip")
    assert shop.workspace.purge(path, why="It held a token").deaths == (f"purge:{path}", TOTAL)
    assert not shop.workspace.check().breaches and not shop.holds("== 900")
