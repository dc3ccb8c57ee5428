# The tools are the project's own, at the versions that CI uses. `language: python` only makes sure
# that there is a `python` to start them with, whatever the system calls it.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        language: python
        entry: python tools/in_venv.py ruff check --fix --force-exclude
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        language: python
        entry: python tools/in_venv.py ruff format --force-exclude
        types: [python]
        require_serial: true
      - id: imports
        name: imports point down
        language: python
        entry: python tools/in_venv.py lint-imports
        files: ^(studio/.*\.py|pyproject\.toml)$
        pass_filenames: false
      - id: javascript
        name: JavaScript
        language: python
        entry: python .ci/javascript --fix
        files: ^(assets/js/|tools/javascript/|\.ci/javascript$)
        pass_filenames: false
