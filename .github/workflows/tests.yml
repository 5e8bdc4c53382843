name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

env:
  # On Linux, PyPI has only the build of PyTorch for CUDA, which is about 3 GB. The variable can name the CPU build's index.
  PIP_EXTRA_INDEX_URL: ${{ vars.TORCH_INDEX_URL }}

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os != 'Windows'
        run: make test
      - name: The README's commands for a system without make
        if: runner.os == 'Windows'
        shell: bash
        run: |
          pip install --constraint constraints.txt --editable ".[train,window,dev]"
          mines compile
          pytest --quiet --numprocesses 2

  lint-and-manual:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lint docs
      - uses: actions/upload-artifact@v4
        with:
          name: manual
          path: build/site
