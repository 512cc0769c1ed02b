#!/usr/bin/env bash
# Measures every speed target. Needs PostgreSQL's programs, Java and Maven, and an idle machine. See --help.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"
use_environment .venv-peers benchmarks/peers/requirements.txt
use_environment .venv-dev requirements-dev.txt
scripts/install-kafka.sh
unset PYTHONDONTWRITEBYTECODE
exec python -m benchmarks "$@"
