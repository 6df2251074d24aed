# Shows what a pull request did to the tests. It needs no workspace, and no secret.
name: physics review

on:
  pull_request:
    branches: ["main"]

env:
  # Where pip gets physics, pinned. For example: git+https://HOST/OWNER/physics@COMMIT
  PHYSICS: ""
  WORKSPACE: "."

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install physics, and what the tests import
        run: |
          # pip prints the pull request's text, which the runner must neither obey nor annotate.
          echo "::remove-matcher owner=python::"
          resume=$(openssl rand -hex 16)
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          exec 2>&1
          pip install "${PHYSICS:?Set it at the top of this workflow}"
          if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
      - name: Review
        env:
          # To accept some deltas, set this variable of the repository to their digest, and run again.
          ALLOW: ${{ vars.PHYSICS_ALLOW }}
        run: physics -C "$WORKSPACE" review "origin/$GITHUB_BASE_REF" ${ALLOW:+--allow "$ALLOW"}
