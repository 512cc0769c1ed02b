#!/usr/bin/env bash
# A short tour, on a gateway of its own that is thrown away afterwards. It fails if a reply is not as expected.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
# An environment that is active already, and has the dependencies, will do.
python -c "import granian, django" 2>/dev/null || use_environment .venv requirements.txt

home=$(mktemp -d)
port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
url=http://127.0.0.1:$port
unset DATABASE_URL SERVICEBUS_SEND SERVICEBUS_LISTEN SERVICEBUS_DEADLETTER KAFKA_BOOTSTRAP_SERVERS REDIS_URL
unset "${!BUNKERFLOW_@}"
export BUNKERFLOW_HOME=$home BUNKERFLOW_CONFIG=$home/bunkerflow.toml BUNKERFLOW_API_KEYS=smoke-key
printf '[sources.erp.pull]\nurl = "%s/mock-sources/erp/trades?count=20"\n' "$url" >"$BUNKERFLOW_CONFIG"

python "$root/manage.py" serve --demo --api-only --port "$port" >"$home/log" 2>&1 &
server=$!
trap 'kill $server 2>/dev/null; wait $server || true; rm -rf "$home"' EXIT

call() { curl --silent --show-error --noproxy '*' -H "X-Api-Key: $BUNKERFLOW_API_KEYS" "$@"; }

until call "$url/health/live" >/dev/null 2>&1; do
    kill -0 $server 2>/dev/null || { cat "$home/log" >&2; exit 1; }
    sleep 0.2
done

# push TITLE EXPECTED RECORD_ID IMO TONNES
push() {
    printf '\n== %s\n' "$1"
    reply=$(call "$url/ingest" -H 'Content-Type: application/json' -w ' HTTP %{http_code}' -d '{
        "sourceSystem": "desk", "sourceRecordId": "'"$3"'",
        "fields": {"tradeReference": "'"$3"'", "vesselImo": "'"$4"'", "port": "DKFRC", "product": "VLSFO",
                   "quantityMt": '"$5"', "priceUsdPerMt": 612.25, "counterparty": "Skagen Marine Fuels",
                   "tradedAtUtc": "2026-08-10T08:30:00Z"}}')
    echo "$reply"
    [[ $reply == *"\"$2\""* ]] || { echo "Expected $2." >&2; exit 1; }
}

push "A good trade" Accepted D-1 9074729 850.5
push "The same again" Duplicate D-1 9074729 850.5
push "An amendment" Amended D-1 9074729 870
push "A wrong IMO check digit" invalid_imo D-2 9074720 400

printf '\n== Twenty records from the ERP; every seventh is bad\n'
BUNKERFLOW_LOG_LEVEL=warning python "$root/manage.py" pull erp

printf '\n== The newest events\n'
call --fail "$url/events?limit=2" | python -m json.tool --no-ensure-ascii

printf '\n== The report\n'
python "$root/manage.py" report

printf '\n== Metrics\n'
call --fail "$url/metrics" | grep '^bunkerflow_' | grep -v ' 0.0$'
