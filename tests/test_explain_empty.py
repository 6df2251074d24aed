"""A failed comparison with an empty list is explained without repeating the value."""

from physics.core.claims.explain import Explainer


def test_a_list_that_should_be_empty_is_shown_once():
    fault = "a sentence that is long enough for a first difference to be shown beneath it"
    explained = Explainer("faults == []", {}).explain({"faults": [fault]})
    assert explained.splitlines() == ["faults == []", f"  left   [{fault!r}]", "  right  []"]
