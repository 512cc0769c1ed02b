#!/usr/bin/env bash
# Runs the tests on SQLite, then on PostgreSQL. A test whose program is missing is skipped.
#   --quick   only the rules and one path through SQLite, in about a minute
#   --long    also the tests marked long, and on PostgreSQL every test that suits it
#   --all     no test may be skipped. scripts/install-kafka.sh provides Kafka
# Other arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"

databases=(sqlite postgres)
workers=3 # more than there are cores, because the tests with real processes mostly wait
case ${1:-} in
    --quick) databases=(sqlite) workers=2 ;;
    --all)
        set -- --no-skips "${@:2}"
        use_environment .venv-spark tests/notebooks/requirements.txt
        ;;
esac
use_environment .venv-dev requirements-dev.txt

# The tests start hundreds of processes, which would each compile the project again.
unset PYTHONDONTWRITEBYTECODE

failed=0
ran=0
for database in "${databases[@]}"; do
    echo "== $database"
    status=0
    python -m pytest --quiet -p tests.support.scheduling --numprocesses $workers --dist loadgroup \
        --no-loadscope-reorder --database "$database" "$@" || status=$?
    case $status in
        0) ran=1 ;;
        5) ;; # the arguments chose no test of this pass
        *) failed=1 ;;
    esac
done
[ $failed = 0 ] && [ $ran = 1 ]
