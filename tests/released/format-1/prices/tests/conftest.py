import pytest


@pytest.fixture(params=[0, 999])
def cents(request):
    return request.param


@pytest.fixture(autouse=True)
def in_euros(monkeypatch):
    monkeypatch.setenv("CURRENCY", "EUR")
