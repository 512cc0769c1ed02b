#!/usr/bin/env bash
# Installs the Helm chart into a throwaway Kubernetes API server on loopback, which checks every field and the
# restricted pod security level. There is no node, so no pod runs. Needs helm, kubectl, kube-apiserver and etcd.
set -euo pipefail

chart=$(cd "$(dirname "${BASH_SOURCE[0]}")/../infra/helm/bunkerflow" && pwd)
fail() { echo "check-chart: $*" >&2 && exit 1; }
for program in helm kubectl kube-apiserver etcd openssl python3; do
    command -v "$program" >/dev/null || fail "$program is not on PATH."
done

cd "$(mktemp -d)"
scratch=$PWD
trap 'kill -9 $(jobs -rp) 2>/dev/null && wait 2>/dev/null; rm -rf "$scratch"' EXIT
# Nothing may lead these programs to a cluster of the user's.
unset "${!HELM_@}" "${!ETCD_@}" "${!KUBERNETES_@}"
export HOME=$scratch KUBECONFIG=$scratch/kubeconfig NO_PROXY=127.0.0.1

read -r store peer api < <(python3 -c '
import socket
print(*(each.getsockname()[1] for each in [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]))')
token=$(openssl rand -hex 16)
echo "$token,checker,1,system:masters" >tokens.csv
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=check-chart \
    -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem 2>/dev/null

etcd --data-dir etcd --listen-client-urls "http://127.0.0.1:$store" --advertise-client-urls "http://127.0.0.1:$store" \
    --listen-peer-urls "http://127.0.0.1:$peer" --initial-advertise-peer-urls "http://127.0.0.1:$peer" \
    --initial-cluster "default=http://127.0.0.1:$peer" >etcd.log 2>&1 &
kube-apiserver --etcd-servers "http://127.0.0.1:$store" --bind-address 127.0.0.1 --secure-port "$api" \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
    --tls-cert-file certificate.pem --tls-private-key-file key.pem --token-auth-file tokens.csv \
    --authorization-mode RBAC --service-account-issuer check-chart \
    --service-account-key-file key.pem --service-account-signing-key-file key.pem >api.log 2>&1 &

cat >kubeconfig <<END
current-context: check
contexts: [{ name: check, context: { cluster: check, user: check, namespace: bunkers } }]
clusters: [{ name: check, cluster: { server: "https://127.0.0.1:$api", certificate-authority: certificate.pem } }]
users: [{ name: check, user: { token: "$token" } }]
END
chmod 600 kubeconfig
until kubectl get --raw /readyz >/dev/null 2>&1; do
    (($(jobs -rp | wc -l) == 2 && SECONDS < 180)) || fail "the API server did not start: $(tail -n 5 etcd.log api.log)"
    sleep 0.5
done

# Only a pod is refused at that level. What makes pods gets a warning, which counts as an error here.
kubectl create --filename - >/dev/null <<END
apiVersion: v1
kind: Namespace
metadata:
  name: bunkers
  labels: { pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: restricted }
END
accepts() { kubectl create --dry-run=server --validate=strict --warnings-as-errors --filename - >/dev/null; }

for values in "$chart"/examples/*.yaml; do
    helm lint --strict --quiet "$chart" --values "$values"
    helm template check "$chart" --values "$values" >rendered.yaml
    accepts <rendered.yaml
done

# The check must be able to fail.
refuses() {
    ! sed "$1" rendered.yaml | accepts 2>refusal && grep -q "$2" refusal || fail "the server did not refuse $1"
}
refuses 's/runAsNonRoot: true/runAsNonRoot: false/' PodSecurity
refuses 's/livenessProbe/livenesProbe/' 'unknown field'

# An upgrade also shows that no value changes a field that is immutable. The migration job would never end.
for values in "$chart"/examples/*.yaml; do
    helm upgrade --install --no-hooks check "$chart" --values "$values" >/dev/null
done
echo "The Helm chart is valid at the restricted pod security level, and installs and upgrades."
