# The README's two commands on each system. This workflow has not been run yet.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Set up
        run: python launch.py setup
      - name: Serve the page, speak and transcribe
        run: python tools/in_venv.py python .ci/round_trip.py python launch.py
      # With CI set, a test fails for want of a browser or a reference package. Only .ci/run
      # installs those, so here such tests skip.
      - name: Run the tests
        run: env -u CI python launch.py test
      - if: failure()
        run: cat setup.log
