#!/usr/bin/env bash
# Puts the simulated port feed on the Kafka of a running `docker compose up`: three good trades and a bad one.
# Arguments go to `bunkerflow seed_kafka`, such as --good 10000 --bad 50 --seed 1.
set -euo pipefail
cd "$(dirname "$0")/.."

compose=(docker compose)
"${compose[@]}" version >/dev/null 2>&1 || compose=(docker-compose)
exec "${compose[@]}" exec -T api bunkerflow seed_kafka "$@"
