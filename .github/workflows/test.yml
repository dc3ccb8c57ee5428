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
      - name: Set up and serve the page
        run: |
          python launch.py --no-browser --port 7860 &
          studio=$!
          until curl --silent --fail --output /dev/null http://127.0.0.1:7860/; do
            kill -0 "$studio"
            sleep 5
          done
          if [ "$RUNNER_OS" = Windows ]; then
            taskkill //F //T //PID "$(cat "/proc/$studio/winpid")"
          else
            kill "$studio"
          fi
      - name: Speak and transcribe
        run: .ci/round-trip python launch.py
      # With CI set, a test fails for want of a browser or a reference package. Only .ci/run
      # installs those, so here such tests skip.
      - name: Run the tests
        run: env -u CI python launch.py test
      - if: failure()
        run: cat setup.log
