#!/usr/bin/env bash
# Runs the tests on SQLite, then on PostgreSQL. A test whose program is missing is skipped, unless the first
# argument is --all. Other arguments go to pytest. scripts/install-kafka.sh provides Kafka.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"

if [ "${1:-}" = --all ]; then
    set -- --no-skips "${@:2}"
    use_environment .venv-spark tests/notebooks/requirements.txt
fi
use_environment .venv-dev requirements-dev.txt

# The tests start hundreds of processes, which would each compile the project again.
unset PYTHONDONTWRITEBYTECODE

failed=0
ran=0
for database in sqlite postgres; do
    echo "== $database"
    status=0
    # More workers than cores, because the tests with real processes mostly wait.
    python -m pytest --quiet --numprocesses 3 --dist worksteal --database "$database" "$@" || status=$?
    case $status in
        0) ran=1 ;;
        5) ;; # the arguments chose no test of this pass
        *) failed=1 ;;
    esac
done
[ $failed = 0 ] && [ $ran = 1 ]
