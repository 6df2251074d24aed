"""Views of the record: status, listings, single objects, the brief, the report and checkouts."""
