from project import DEDUPLICATING, citations


def test_a_wrong_body_is_buried(sorting):
    sorting.body(DEDUPLICATING)
    clicked = sorting.click()
    assert clicked.sha is None
    assert citations(clicked) == [("same-items", "contradiction")]
