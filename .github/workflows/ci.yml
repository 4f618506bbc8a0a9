# Tests on real hardware what `.ci/platforms` can only emulate, and builds the command for each system.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  CARGO_INCREMENTAL: "0"
  # The oldest Rust that the project supports.
  RUSTUP_TOOLCHAIN: "1.95.0"

defaults:
  run:
    shell: bash

jobs:
  everything:
    name: Every check, on x86-64 Linux
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" bash .ci/run

  system:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # No runner has a GPU of its own: these are lavapipe, WARP and a virtual machine's Metal.
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04, graphics: vulkan }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm, graphics: vulkan }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, graphics: dx12 }
          - { target: aarch64-apple-darwin, runner: macos-15, graphics: metal }
    steps:
      - name: Keep line endings as they are
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Install lavapipe
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends mesa-vulkan-drivers libvulkan1

      - name: Build the command
        run: cargo build --locked --release -p warpweft-cli -p warpweft-differential
      - name: Pack it
        run: |
          mkdir package
          cp "target/release/warpweft$SUFFIX" README.md LICENSE-* package/
          tar -czf "warpweft-$TARGET.tar.gz" -C package .
        env:
          TARGET: ${{ matrix.target }}
          SUFFIX: ${{ runner.os == 'Windows' && '.exe' || '' }}
      - uses: actions/upload-artifact@v4
        with:
          name: warpweft-${{ matrix.target }}
          path: warpweft-*.tar.gz

      - name: Random programs on the CPU
        run: target/release/warpweft-differential cpu --count 20000
      - name: Conformance cases
        run: |
          # A few cases are about lavapipe.
          grep -rL --include '*.json' '"device": *"vulkan"' conformance/{hlsl,metal,metal-ml,errors,faults} > cases
          for device in cpu ${{ matrix.graphics }}; do
            xargs python conformance/run.py --device "$device" --bin target/release/warpweft < cases
          done
      - name: Tests
        run: cargo test --locked --no-fail-fast -p warpweft -p warpweft-cli -p warpweft-cpu -p warpweft-backend
        env:
          WARPWEFT_TEST_DEVICES: checked,cpu,${{ matrix.graphics }}
          # With `true`, tests insist on tools that only `.ci/run` installs.
          CI: "false"

  release:
    if: github.ref_type == 'tag'
    needs: [everything, system]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes warpweft-*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}
