"""Run Magicka bodies and claims in this process, as a press would but with no runtime."""

import importlib.util
import itertools
import json
import sys
import tempfile
from functools import cache
from pathlib import Path

import yaml

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "magicka"
DERIVE = EXAMPLE / "bundle" / "derive"
_serial = itertools.count()


def load_package(name, folder):
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_derive(folder=DERIVE):
    """Import a derive folder's modules, and leave none of their plain names importable."""
    names = [path.stem for path in folder.iterdir() if path.suffix == ".py" or path.is_dir()]
    names = [name for name in names if name != "__pycache__"]
    before = dict(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        return {name: importlib.import_module(name) for name in names}
    finally:
        sys.path.remove(str(folder))
        for name in set(sys.modules) - set(before):
            if name.partition(".")[0] in names:
                del sys.modules[name]


load_package("magicka_example", EXAMPLE)
bodies, faults, mutants, narrowing, profiles = (
    importlib.import_module(f"magicka_example.{name}")
    for name in ("bodies", "faults", "mutants", "narrowing", "profiles")
)
derive = load_derive()


def load_body(body):
    """Import a body under a name of its own, and return its `solve`."""
    with tempfile.TemporaryDirectory() as folder:
        bodies.write_body(Path(folder), body)
        return load_package(f"magicka_body_{next(_serial)}", Path(folder, "body", "engine")).solve


@cache
def engine(name):
    return derive["reference"].solve if name == "reference" else load_body(getattr(bodies, name)())


class Bench:
    """The claims of one bundle. Like the runtime, it computes each expectation once."""

    def __init__(self, bundle=None):
        self.derive = load_derive(bundle / "derive") if bundle else derive
        self.claims = yaml.safe_load(((bundle or bodies.BUNDLE) / "claims.yaml").read_text())
        self.expected = {}

    def watching(self, setup):
        return [
            claim
            for claim in self.claims
            if eval(claim.get("watches", {}).get("when", "True"), {"setup": setup})
        ]

    def deltas(self, setup, out):
        """Return what each false claim found, by the claim's id."""
        found = {}
        for claim in self.watching(setup):
            scope = self.derive | {"setup": setup, "given": setup, "out": out}
            if "expects" in claim:
                key = json.dumps([claim["id"], setup])
                if key not in self.expected:
                    self.expected[key] = eval(claim["expects"], scope)
                scope["expected"] = self.expected[key]
            if listed := eval(claim["holds"].removesuffix(" == []"), scope):
                found[claim["id"]] = listed
        return found

    def press(self, solve, setups):
        """Return the deltas of a body on some setups, by the claim's id."""
        found = {}
        for setup in setups:
            for gate, listed in self.deltas(setup, json.loads(json.dumps(solve(setup)))).items():
                found.setdefault(gate, []).extend(listed)
        return found
