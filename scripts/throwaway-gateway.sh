# Sourced by other scripts. Starts a gateway of its own at $url, which is thrown away when the script ends.

source "$(dirname "${BASH_SOURCE[0]}")/environment.sh"
# An environment that is active already, and has the dependencies, will do.
python -c "import granian, django" 2>/dev/null || use_environment .venv requirements.txt

port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
url=http://127.0.0.1:$port
unset DATABASE_URL SERVICEBUS_SEND SERVICEBUS_LISTEN SERVICEBUS_DEADLETTER KAFKA_BOOTSTRAP_SERVERS REDIS_URL
unset "${!BUNKERFLOW_@}"
BUNKERFLOW_HOME=$(mktemp -d)
export BUNKERFLOW_HOME BUNKERFLOW_CONFIG=$BUNKERFLOW_HOME/bunkerflow.toml BUNKERFLOW_API_KEYS=throwaway-key
printf '[sources.erp.pull]\nurl = "%s/mock-sources/erp/trades?count=20"\n' "$url" >"$BUNKERFLOW_CONFIG"

bunkerflow() { BUNKERFLOW_LOG_LEVEL=warning python "$root/manage.py" "$@"; }
call() { curl --silent --show-error --noproxy '*' -H "X-Api-Key: $BUNKERFLOW_API_KEYS" "$@"; }
post() { call "$url$1" -H 'Content-Type: application/json' -w ' HTTP %{http_code}\n' -d "$2"; }
stop_gateway() { kill "$server" 2>/dev/null && wait "$server" || true; }

# push RECORD_ID IMO TONNES TIME
push() {
    post /ingest '{"sourceSystem": "desk", "sourceRecordId": "'"$1"'",
        "fields": {"tradeReference": "'"$1"'", "vesselImo": "'"$2"'", "port": "DKFRC", "product": "VLSFO",
                   "quantityMt": '"$3"', "priceUsdPerMt": 612.25, "counterparty": "Skagen Marine Fuels",
                   "tradedAtUtc": "'"$4"'"}}'
}

python "$root/manage.py" serve --demo --api-only --port "$port" >"$BUNKERFLOW_HOME/log" 2>&1 &
server=$!
trap 'stop_gateway; rm -rf "$BUNKERFLOW_HOME"' EXIT

until call "$url/health/live" >/dev/null 2>&1; do
    kill -0 $server 2>/dev/null || { cat "$BUNKERFLOW_HOME/log" >&2; exit 1; }
    sleep 0.2
done
