#!/usr/bin/env bash
# Checks the Terraform configuration, the Compose file and the Helm chart. Needs no Azure account, Docker or cluster.
# To run offline, set TERRAFORM_PROVIDER_MIRROR to a folder that mirrors the azurerm provider.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1

if ! command -v terraform >/dev/null; then
    echo "check-infra: terraform is not on PATH." >&2
    exit 1
fi

terraform -chdir="$root/infra/terraform" fmt -check -diff -recursive

# init writes a lock file beside the configuration, so it gets a copy, without anyone's state or variables.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$root"/infra/terraform/*.tf "$root/infra/terraform/tests" "$copy"

terraform -chdir="$copy" init -backend=false -input=false \
    ${TERRAFORM_PROVIDER_MIRROR:+"-plugin-dir=$(cd "$TERRAFORM_PROVIDER_MIRROR" && pwd)"} >/dev/null
terraform -chdir="$copy" validate
terraform -chdir="$copy" test

compose=(docker-compose)
command -v docker-compose >/dev/null || compose=(docker compose)
"${compose[@]}" -f "$root/docker-compose.yml" config -q
echo "docker-compose.yml is valid."

"$root/scripts/check-chart.sh"
