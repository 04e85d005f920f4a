#!/bin/sh
# portable.sh [ARCH]: builds sear as one static executable, $BUILD/portable/sear. For another CPU than this machine's,
# which can be aarch64, it is $BUILD/portable-ARCH/sear. CMake works in the folder `objects` beside it.
set -eu
cd "$(dirname "$0")/.."
build=$(realpath -m "${BUILD:-build}")
arch=${1:-$(uname -m)}

if [ "$arch" = "$(uname -m)" ]; then
    folder=$build/portable
    scripts/setup.sh build portable
    set --
elif [ "$arch" = aarch64 ]; then
    folder=$build/portable-$arch
    scripts/setup.sh build portable arm
    scripts/fetch_arm_root.sh "$build/arm/debian"
    set -- -DCMAKE_TOOLCHAIN_FILE="$PWD/cmake/aarch64.cmake" -DCMAKE_SYSROOT="$build/arm/debian/root"
else
    echo "portable: cannot build for $arch on this machine. ARCH may be aarch64, or left out." >&2
    exit 2
fi

# shellcheck disable=SC2086 # one word for each flag
cmake -S . -B "$folder/objects" -G Ninja -DSEAR_PORTABLE=ON -DSEAR_PORTABLE_FILE="$folder/sear" -DSEAR_TESTS=OFF \
    "$@" ${CMAKE_FLAGS:-}
cmake --build "$folder/objects" --target portable
echo "portable: $folder/sear, $(wc -c <"$folder/sear") bytes"
