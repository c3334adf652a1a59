name: Regeneration

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

defaults:
  run:
    # Named, so that a failure before a pipe fails the step.
    shell: bash

env:
  CYBIND_CACHE: ${{ github.workspace }}/target/cybind-cache

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # api-diff reads the base commit.
          fetch-depth: 0

      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: ${{ runner.os }}-${{ hashFiles('Cargo.lock', 'specs/ctk.lock') }}
          restore-keys: ${{ runner.os }}-

      - name: Check that generated/ is up to date
        run: cargo xtask regenerate --check

      - name: Report the layout changes of the newest release
        if: ${{ !cancelled() }}
        run: |
          mapfile -t newest < <(sed -n 's/^\[release\."\([0-9.]*\)"\]$/\1/p' specs/ctk.lock | tail -n 2)
          cargo xtask diff "${newest[@]}" --format markdown >> "$GITHUB_STEP_SUMMARY"

      - name: Report the changes to the Rust API
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: cargo xtask api-diff --base "$BASE" --format markdown | tee --append "$GITHUB_STEP_SUMMARY"

      - name: Check that the released API still holds
        run: .ci/run api

      - name: Test
        run: cargo test --workspace
