#!/usr/bin/env bash
# Kills the roles of a deployment at random under load, stages other faults around the kills, and then checks
# every promise. It stops after the kills or the minutes, whichever come first.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"

usage() {
    echo "Usage: scripts/soak.sh [--kills N] [--minutes N] [--seed N]   (200 kills and a new seed by default)" >&2
    exit 2
}

kills='' minutes='' seed=$RANDOM
while [ $# -gt 0 ]; do
    [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || usage
    case $1 in
        --kills) kills=$2 ;;
        --minutes) minutes=$2 ;;
        --seed) seed=$2 ;;
        *) usage ;;
    esac
    shift 2
done

use_environment .venv-dev requirements-dev.txt
scripts/install-kafka.sh
[ -n "$kills$minutes" ] || kills=200
seconds=${minutes:+$((minutes * 60))}
export SOAK_KILLS=${kills:-inf} SOAK_SECONDS=${seconds:-inf} SOAK_SEED=$seed
unset PYTHONDONTWRITEBYTECODE # or every replacement for a killed process would compile its source again
echo "Seed $seed." >&2
exec python -m pytest --quiet --no-skips --database postgres -rP --show-capture stdout tests/faults/deployed/test_mix.py
