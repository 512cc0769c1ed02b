#!/usr/bin/env bash
# Makes samples/lake again, by running the gateway. With a folder as its argument, it keeps the whole home there
# instead, with some work left undone: a fixture for tests/compatibility.
set -euo pipefail
source "$(dirname "$0")/throwaway-gateway.sh"

inputs=$root/samples/inputs
bunkerflow pull erp
bunkerflow import_file "$inputs/trades.csv" --source broker
bunkerflow import_file "$inputs/changes.jsonl" --source broker
push D-1 9074729 850.5 2026-08-05T23:30:00Z
push D-1 9074729 850.5 2026-08-06T00:30:00Z

if [ $# = 0 ]; then
    bunkerflow write_lake --rebuild
    bunkerflow reconcile
    rm -rf "$root/samples/lake"
    cp -R "$BUNKERFLOW_HOME/lake" "$root/samples/lake"
    rm "$root"/samples/lake/*/.bunkerflow-tie
    exit
fi

post /api/v1/workflows/saga '{"correlationId": "order-1", "resourceId": "SGSIN-VLSFO", "quantity": 500.5,
    "destinationAddress": "Eastern Anchorage", "amount": 306431.13}'
post /dead-letters/1/replay '{"patch": {"vesselImo": "9074729"}}'
mkdir -p "$1"
bunkerflow keys create reader --scope read >"$1/key.txt"
stop_gateway
# With a bus that nothing relays to, these events stay in the outbox.
SERVICEBUS_SEND="Endpoint=sb://127.0.0.1;SharedAccessKeyName=none;SharedAccessKey=none" \
    bunkerflow import_file "$inputs/trades.csv" --source queued --new-source
python - "$BUNKERFLOW_HOME/bunkerflow.sqlite3" "$1/bunkerflow.sqlite3" <<'PYTHON'
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute("VACUUM INTO ?", sys.argv[2:])
PYTHON
cp -R "$BUNKERFLOW_HOME/lake" "$1/lake"
