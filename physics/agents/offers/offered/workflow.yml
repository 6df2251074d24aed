# Require the checks `replay` and `deaths` on this branch, and a code owner's review for .github/.
name: physics

on:
  pull_request:
    branches: ["main"]
  merge_group:
    branches: ["main"]
  push:
    branches: ["main"]

env:
  # Where pip gets physics, pinned. For example: git+https://HOST/OWNER/physics@COMMIT
  PHYSICS: ""
  # The logins that may accept a death, with spaces between. List no account that an agent uses.
  MAINTAINERS: ${{ github.repository_owner }}
  WORKSPACE: "."

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # Believes no recorded result, and presses the working bundle afresh.
  replay:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install physics, and what the body imports
        run: |
          # pip prints the pull request's text, which the runner must neither obey nor annotate.
          echo "::remove-matcher owner=python::"
          resume=$(openssl rand -hex 16)
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          exec 2>&1
          pip install "${PHYSICS:?Set it at the top of this workflow}"
          if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
      - name: Replay, whatever has died
        run: |
          branch=${GITHUB_BASE_REF:-$GITHUB_REF_NAME}
          if [[ $branch =~ ^gh-readonly-queue/(.+)/pr- ]]; then branch=${BASH_REMATCH[1]}; fi
          check() { physics -C "$WORKSPACE" check --since "refs/remotes/origin/$branch" "$@"; }
          found=$(GITHUB_STEP_SUMMARY='' check --json) || (( (code = $?) == 1 )) || exit "$code"
          digest=$(jq -r '.deaths_digest // ""' <<< "$found")
          check --replay ${digest:+--allow-deaths "$digest"}

  # Runs no code from the pull request, which therefore cannot change what a maintainer is shown.
  deaths:
    if: github.event_name != 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install "${PHYSICS:?Set it at the top of this workflow}"
      - name: Read the reviews and comments
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          QUERY: |
            query($owner: String!, $name: String!, $number: Int!) {
              repository(owner: $owner, name: $name) {
                pullRequest(number: $number) {
                  author { login }
                  latestOpinionatedReviews(first: 100, writersOnly: true) {
                    nodes { state body lastEditedAt author { __typename login } }
                  }
                  comments(last: 100) {
                    nodes { body lastEditedAt author { __typename login } }
                  }
                }
              }
            }
        run: |
          exec > "$RUNNER_TEMP/reviews.json"
          ask() {
            gh api graphql -f query="$QUERY" -F number="$1" \
              -f owner="$GITHUB_REPOSITORY_OWNER" -f name="${GITHUB_REPOSITORY#*/}"
          }
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
            ask "$NUMBER"
            exit
          fi
          # A queue's branch names one pull request, and the commit that it was put on top of.
          # Those ahead of it would be merged with it, so each of them is read too.
          entry=$GITHUB_REF_NAME commit=$(git rev-parse HEAD)
          while [[ $entry =~ ^gh-readonly-queue/([^[:space:]]+)/pr-([0-9]+)-([0-9a-f]+)$ ]]; do
            branch=${BASH_REMATCH[1]} number=${BASH_REMATCH[2]} parent=${BASH_REMATCH[3]}
            ask "$number" | jq --arg commit "$commit" --arg parent "$parent" '. + $ARGS.named'
            ahead=$(git rev-list --count "refs/remotes/origin/$branch..$parent")
            if [ "$ahead" = 0 ]; then exit; fi
            commit=$parent
            entry=$(git for-each-ref --points-at "$commit" --format '%(refname:lstrip=3)' \
              "refs/remotes/origin/gh-readonly-queue/$branch")
          done
          echo "No one pull request of the queue accounts for $commit. Queue this one again." >&2
          exit 1
      - name: Every death needs a maintainer's approval that quotes the digest
        env:
          # Anyone who can push can edit a review or a comment, so an edited one counts for nothing.
          # Nobody can approve their own pull request, so there a sole maintainer comments instead.
          ACCEPTED: |
            ([env.MAINTAINERS | ascii_downcase | scan("[^\\s,]+")] | unique) as $maintainers
            | def by_a_maintainer: select(
                .lastEditedAt == null and .author.__typename == "User"
                and (.author.login | ascii_downcase | IN($maintainers[]))
              );
            .data.repository.pullRequest
            | any(
                .latestOpinionatedReviews.nodes[] | by_a_maintainer;
                .state == "APPROVED" and (.body | contains($digest))
              )
              or $maintainers == [.author.login // "" | ascii_downcase] and any(
                .comments.nodes[] | by_a_maintainer;
                .body | test("\\A\\s*accept deaths `?\($digest)\\b"; "i")
              )
        run: |
          echo "::remove-matcher owner=python::"
          check() { physics -C "$WORKSPACE" check --since "$since" "$@"; }
          answers=$(jq -c . "$RUNNER_TEMP/reviews.json")
          while read -r -u 3 answer; do
            commit=$(jq -r '.commit // "HEAD"' <<< "$answer")
            since=$(jq -r '.parent // "refs/remotes/origin/\(env.GITHUB_BASE_REF)"' <<< "$answer")
            git checkout --quiet "${commit:?GitHub gave no answer}" --
            found=$(GITHUB_STEP_SUMMARY='' check --json) || (( (code = $?) == 1 )) || exit "$code"
            digest=$(jq -r '.deaths_digest // ""' <<< "$found")
            accepted=$(jq --arg digest "$digest" "$ACCEPTED" <<< "$answer")
            if [ -z "$digest" ]; then
              check
            elif [ "$accepted" = true ]; then
              check --allow-deaths "$digest"
            else
              echo "To accept the deaths below, approve the pull request with their digest in your" \
                "review, then run this job again. If it is your own and you are the sole" \
                "maintainer, comment instead: accept deaths DIGEST" | tee -a "$GITHUB_STEP_SUMMARY"
              check
            fi
          done 3<<< "$answers"
