name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: [.github/workflows/wheels.yml, MANIFEST.in, pyproject.toml, setup.py, release/**]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sdist:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - run: pipx run twine check --strict dist/*
      - name: The tag names this version
        if: github.ref_type == 'tag'
        run: test -f "dist/csom-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: dist-source
          path: dist/*.tar.gz

  # Built from the sdist, so that a file missing from it cannot go unnoticed.
  wheels:
    needs: sdist
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist-source
      - name: Unpack the sdist
        shell: bash
        run: tar -xf csom-*.tar.gz --strip-components 1
      - if: runner.os == 'macOS'
        uses: mamba-org/setup-micromamba@v3
      - uses: pypa/cibuildwheel@v4.4.0
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: wheelhouse/*.whl

  # PyTorch brings a libomp of its own, and on macOS two of them can abort a process.
  beside-torch:
    needs: wheels
    runs-on: macos-latest
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist-macos-latest
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install csom-*-abi3-*.whl torch
      - run: |
          work="X = torch.rand(50_000, 32).exp(); csom.SOM((20, 20), n_threads=2).fit(X.numpy()); X.exp()"
          python -c "import csom, torch; $work"
          python -c "import torch, csom; $work"

  tests:
    if: github.ref_type == 'tag'
    uses: ./.github/workflows/tests.yml

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: [wheels, beside-torch, tests]
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
