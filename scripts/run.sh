#!/usr/bin/env bash
# Starts the demo. Arguments go to `bunkerflow serve`, as in: scripts/run.sh --port 9000
set -euo pipefail
source "$(dirname "$0")/environment.sh"

use_environment .venv requirements.txt
# So that .venv/bin/bunkerflow works from any folder, on this checkout.
[ -x "$root/.venv/bin/bunkerflow" ] || python -m pip install --quiet --disable-pip-version-check --no-deps -e "$root" >&2
exec python "$root/manage.py" serve --demo "$@"
