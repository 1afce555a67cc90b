name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  all:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: ci-${{ hashFiles('Cargo.lock') }}
      - name: Install Rust
        run: rustup toolchain install 1.100 --profile minimal --component clippy,rustfmt && rustup default 1.100
      - name: Allow the tests a network of their own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - name: Try the action
        uses: ./
        with:
          command: check
          condition: "`cargo fmt --all --check` passes"
          goal: ${{ github.workspace }}/target/debug/goal
