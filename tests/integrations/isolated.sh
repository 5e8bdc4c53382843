#!/usr/bin/env bash
# Run a command where Ray may be started. Ray probes cloud metadata addresses at start, so the command
# gets a network with loopback alone and a home that marks the machine as local. Its processes end with it.
set -euo pipefail
namespaces=(unshare --net --pid --fork --kill-child --mount-proc)
[ "$(id -u)" = 0 ] || namespaces+=(--map-root-user)
if ! "${namespaces[@]}" ip link set lo up 2>/dev/null; then
    echo "Ray was not started: no network namespace can be made here (this needs Linux, unshare and ip)." >&2
    exit 1
fi
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
echo 'provider: {type: local}' > "$home/ray_bootstrap_config.yaml"
HOME=$home RAY_TMPDIR=$home RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 \
    "${namespaces[@]}" bash -c 'ip link set lo up && "$@"; exit $?' isolated "$@"
