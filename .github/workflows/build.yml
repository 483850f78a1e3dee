# Tests Countersign on each system, and packages that system's archive and VS Code extension.
name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: 1.95.0
  # The program then needs no Visual C++ runtime.
  CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # An older Ubuntu gives a program that needs an older C library, and lets bubblewrap run.
        system: [ubuntu-22.04, macos-15, windows-2022]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt

      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - name: Every check and test
        if: runner.os == 'Linux'
        run: .ci/run

      # The pinned editors and agents are Linux's.
      - name: Unit tests and the main paths
        if: runner.os != 'Linux'
        run: |
          cargo clippy --workspace --all-targets --locked -- -D warnings
          cargo test --workspace --locked --no-fail-fast
          cargo build --workspace --locked
          node --test tests/platforms.test.mjs

      - name: Package, and run the archive's demo outside the checkout
        run: |
          archive=$(scripts/release)
          cd "$(mktemp -d)"
          tar -xzf "$archive" --strip-components=1
          bin/countersign demo </dev/null
      - uses: actions/upload-artifact@v4
        with:
          name: countersign-${{ runner.os }}-${{ runner.arch }}
          path: dist/*
          if-no-files-found: error
