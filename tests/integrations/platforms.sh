#!/usr/bin/env bash
# Runs the tests that need neither PyTorch nor JAX on Windows CPython under Wine, or on aarch64 CPython under qemu.
# Usage: platforms.sh windows|arm [arguments of pytest]
# It needs micromamba, and from Debian either wine, wine64 and binutils-mingw-w64-x86-64,
# or qemu-user, libc6-arm64-cross and libstdc++6-arm64-cross.
set -euo pipefail
cd "$(dirname "$0")/../.."
platform=$1
shift
home=$PWD/.venv-$platform

case $platform in
windows)
    # The oldest NumPy, whose default integer has 32 bits there.
    conda=win-64 packages=$home/Lib/site-packages wheels=(--platform win_amd64 numpy==1.26.4 colorama tzdata)
    export WINEPREFIX=$home/wine WINEDEBUG=-all PYTHONPATH="Z:$PWD;Z:$PWD/agents" NUMBA_CACHE_DIR=Z:$home/cache
    python=(wine "$home/python.exe")
    ;;
arm)
    conda=linux-aarch64 packages=$home/lib/python3.11/site-packages
    wheels=(--platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64)
    export PYTHONPATH=$PWD:$PWD/agents NUMBA_CACHE_DIR=$home/cache
    # qemu crashes when a forked child starts a thread, and nothing emulates the ffmpeg that records a video.
    export PYTEST_ADDOPTS="-k 'not test_threads_go_on_in_a_child[fork] and not test_record_video'"
    python=("$home/bin/emulated")
    ;;
esac

if [ ! -e "$home/ready" ]; then
    micromamba create --yes --quiet --no-pyc --prefix "$home" --platform $conda \
        --override-channels --channel conda-forge python=3.11
    python3 -m pip install --quiet --no-compile --upgrade --target "$packages" --python-version 3.11 --only-binary :all: \
        "${wheels[@]}" ".[window]" hypothesis moviepy ms-toollib pandas pytest
    rm -r "$packages"/mines_env "$packages"/mines_agents # The tests import those from this folder.
    if [ "$platform" = arm ]; then
        # This script is its sys.executable, so that the processes which it starts are emulated too.
        printf '#!/bin/sh\nexec qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu -0 "$0" "%s" "$@"\n' \
            "$home/bin/python3.11" >"${python[0]}"
        chmod +x "${python[0]}"
    else
        # Wine 8 lacks a library from which wheels that are written in Rust take their random numbers.
        printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$home/forward.def"
        x86_64-w64-mingw32-ld --shared --entry 0 "$home/forward.def" -o "$home/bcryptprimitives.dll"
        # It also passes for Windows 7 by default, and Python then waits for ever for a worker's empty message.
        wine reg add 'HKCU\Software\Wine' /v Version /d win10 /f >/dev/null
    fi
    touch "$home/ready"
fi

[ $# -gt 0 ] || set -- tests/env --ignore tests/env/jax tests/agents/{search,evaluation,cli}
# Under Wine, Python cannot start on some kinds of standard streams, so it gets pipes.
true | "${python[@]}" -m pytest --quiet --without-extras -p no:cacheprovider "$@" 2>&1 | cat
