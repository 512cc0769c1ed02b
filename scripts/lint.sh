#!/usr/bin/env bash
# Every check that needs no server.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"
use_environment .venv-dev requirements-dev.txt

BUNKERFLOW_HOME=$(mktemp -d)
export BUNKERFLOW_HOME
trap 'rm -rf "$BUNKERFLOW_HOME"' EXIT
unset DATABASE_URL

set -x
ruff check .
ruff format --check .
mypy
lint-imports
python manage.py makemigrations --check --dry-run
python -m scripts.reference | diff docs/reference.md -
python manage.py spectacular --validate --fail-on-warn --file "$BUNKERFLOW_HOME/openapi.yaml"
