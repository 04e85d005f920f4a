#!/bin/sh
# Cross-builds what tests/arm runs: the portable file, and libsear.
set -eu
cd "$(dirname "$0")/.."
CMAKE_FLAGS="-DSEAR_WERROR=ON ${CMAKE_FLAGS:-}" scripts/portable.sh aarch64
cmake --build "${BUILD:-build}/portable-aarch64/objects" --target libsear_static
