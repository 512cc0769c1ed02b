#!/usr/bin/env bash
# Mutation testing of the pure cores: counter, merkle, revisions, values, ports and matcher. Prints each survivor.
#   --core NAME   only this core. May be repeated
#   --survivors   leave out the mutants that an earlier run killed
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"
use_environment .venv-mutmut scripts/mutation/requirements.txt
use_environment .venv-dev requirements-dev.txt
exec python -m pytest --quiet -p scripts.mutation.trials --timeout 0 "$@"
