"""The files that say what a project depends on, and how its tests are run."""

import re

is_a_manifest = re.compile(
    r"(.*/)?("
    r"pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|\.python-version|pylock[^/]*\.toml"
    r"|[^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in)"
    r"|package\.json|npm-shrinkwrap\.json|pnpm-workspace\.yaml|\.nvmrc|\.node-version"
    r"|go\.(mod|sum|work|work\.sum)|Cargo\.toml|rust-toolchain(\.toml)?"
    r"|pom\.xml|build\.gradle(\.kts)?|Gemfile|composer\.json|\.tool-versions"
    r"|[^/]*[.-]lock(b|\.json|\.ya?ml)?"
    r")"
).fullmatch
"""A change to one of these may change the environment that the tests run in."""

is_a_setting = re.compile(
    r"(.*/)?(\.?pytest\.(ini|toml)|tox\.ini|\.coveragerc|(GNU)?[Mm]akefile|CMakeLists\.txt"
    r"|[tj]sconfig[^/]*\.json|[^/]*\.config\.\w+|\.(babel|swc|mocha)rc[^/]*)"
).fullmatch
"""A test tool finds these settings files by their location, though no other file names them."""
