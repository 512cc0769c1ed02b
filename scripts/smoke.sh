#!/usr/bin/env bash
# A short tour, on a gateway of its own that is thrown away afterwards. It fails if a reply is not as expected.
set -euo pipefail
source "$(dirname "$0")/throwaway-gateway.sh"

# show TITLE EXPECTED RECORD_ID IMO TONNES
show() {
    reply=$(push "${@:3}" 2026-08-10T08:30:00Z)
    printf '\n== %s\n%s\n' "$1" "$reply"
    [[ $reply == *"\"$2\""* ]] || { echo "Expected $2." >&2; exit 1; }
}

show "A good trade" Accepted D-1 9074729 850.5
show "The same again" Duplicate D-1 9074729 850.5
show "An amendment" Amended D-1 9074729 870
show "A wrong IMO check digit" invalid_imo D-2 9074720 400

printf '\n== Twenty records from the ERP; every seventh is bad\n'
bunkerflow pull erp

printf '\n== The newest events\n'
call --fail "$url/events?limit=2" | python -m json.tool --no-ensure-ascii

printf '\n== The report\n'
bunkerflow report

printf '\n== A month of orders, delivery notes and invoices, matched into deals\n'
month=$root/samples/month
cat "$month/bunkerflow.toml" >>"$BUNKERFLOW_CONFIG"
bunkerflow import_file "$month/orders.csv" --source sample-orders
bunkerflow import_file "$month/delivery-notes.csv" --source sample-deliveries
bunkerflow import_file "$month/invoices.xlsx" --source sample-invoices
bunkerflow deals --by product --from 2026-09-01

printf '\n== Metrics\n'
call --fail "$url/metrics" | grep '^bunkerflow_' | grep -v ' 0.0$'
