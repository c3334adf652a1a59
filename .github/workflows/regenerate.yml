name: Checks

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    # Named, so that a failure before a pipe fails the step.
    shell: bash

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      # The tests name Debian 12's packages, and keep cuFile's files in /dev/shm.
      image: rust:1.95-bookworm
      options: --shm-size 2g
    steps:
      - uses: actions/checkout@v4
        with:
          # api-diff reads earlier commits.
          fetch-depth: 0

      - name: Install what .ci/run expects
        run: |
          git config --global --add safe.directory '*'
          rustup component add clippy rustfmt
          apt-get update -qq
          apt-get install -qq --no-install-recommends python3-pip python3-venv

      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none

      - run: .ci/run

      - name: Report the layout changes of the newest release
        if: ${{ !cancelled() }}
        run: |
          mapfile -t newest < <(sed -n 's/^\[release\."\([0-9]*\.[0-9]*\)"\]$/\1/p' specs/ctk.lock | tail -n 2)
          cargo xtask diff "${newest[@]}" --format markdown >> "$GITHUB_STEP_SUMMARY"

      - name: Report the changes to the Rust API
        if: ${{ !cancelled() && github.event_name != 'push' }}
        env:
          BASE: ${{ github.event.pull_request.base.sha || 'origin/main' }}
        run: cargo xtask api-diff --base "$(git merge-base HEAD "$BASE")" --format markdown | tee --append "$GITHUB_STEP_SUMMARY"

  # A pull request does not list a run that was started by hand or by release day. It lists its commit's statuses.
  status:
    needs: check
    if: ${{ always() && github.event_name == 'workflow_dispatch' }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      statuses: write
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
          STATE: ${{ needs.check.result == 'success' && 'success' || 'failure' }}
        run: >-
          gh api --silent "repos/$GITHUB_REPOSITORY/statuses/$GITHUB_SHA" -f context=Checks -f state="$STATE"
          -f description='The summary has the layout and API reports'
          -f target_url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
