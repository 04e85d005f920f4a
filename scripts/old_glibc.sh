#!/bin/sh
# Prints the path of a root with glibc 2.17 and its headers, for tests/portable. It is installed from conda-forge into
# build/, unless SEAR_OLD_GLIBC names one.
set -eu
folder=$(cd "$(dirname "$0")/.." && pwd)/build/glibc-2.17
root=${SEAR_OLD_GLIBC:-$folder/x86_64-conda-linux-gnu/sysroot}
if [ ! -e "$root/lib64/libc.so.6" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "The portable tests need glibc 2.17. Name such a root in SEAR_OLD_GLIBC," >&2
        echo "or install micromamba, with which it is fetched from conda-forge." >&2
        exit 1
    fi
    micromamba create -q -y -p "$folder" --override-channels -c conda-forge sysroot_linux-64=2.17 >&2
fi
echo "$root"
