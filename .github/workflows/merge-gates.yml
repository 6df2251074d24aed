name: merge-gates

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  merge-gates:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -c requirements.lock -e ".[gates]"
      - run: physics check --current
      - run: magicka gates --profile merge --out build/gates
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('build/gates/summary.md') != '' }}
        run: cat build/gates/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: magicka-gates
          path: build/gates
