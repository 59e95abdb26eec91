name: Packages

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The Linux packages need the C library of the system that built them, or a later one.
        system: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: cargo xtask dist
      - run: cargo xtask ship --packages target/packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.system }}
          path: target/packages
          if-no-files-found: error
