#!/bin/sh
# Cross-builds what tests/arm runs. It is optimized less, and has no server, to be ready sooner.
set -eu
cd "$(dirname "$0")/.."
folder=$(realpath -m "${BUILD:-build}/arm")
scripts/fetch_arm_root.sh "$folder/debian"
cmake -S . -B "$folder" -G Ninja --toolchain cmake/aarch64.cmake -DCMAKE_SYSROOT="$folder/debian/root" \
    -DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 -DSEAR_WERROR=ON -DSEAR_WITH_SERVER=OFF
cmake --build "$folder" --target sear libsear_static
