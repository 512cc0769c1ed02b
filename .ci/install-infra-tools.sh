# shellcheck shell=bash
# Source this before scripts/check-infra.sh. It installs Terraform, the azurerm provider, Compose, Helm and a
# Kubernetes API server from conda-forge into the user's cache, once, and exports what the check needs to run offline.

install_infra_tools() {
    local packages=(terraform terraform-provider-azurerm=4.74 docker-compose)
    packages+=(kubernetes-helm=4 kubernetes-server=1.34 kubernetes-client=1.34 etcd)
    local prefix="${XDG_CACHE_HOME:-$HOME/.cache}/bunkerflow/infra-tools"

    # The list is written last, so an interrupted or outdated install is done again.
    if [[ "$(cat "$prefix/installed" 2>/dev/null)" != "${packages[*]}" ]]; then
        rm -rf "$prefix"
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${packages[@]}" || return
        # Only these go on PATH, so that none of their dependencies shadows a program of the system's.
        mkdir "$prefix/exposed" || return
        ln -s ../bin/{terraform,docker-compose,helm,kubectl,kube-apiserver,etcd} "$prefix/exposed" || return
        echo "${packages[*]}" >"$prefix/installed"
    fi

    export PATH="$prefix/exposed:$PATH"
    export TERRAFORM_PROVIDER_MIRROR="$prefix/plugins"
    export CHECKPOINT_DISABLE=1
}

install_infra_tools
