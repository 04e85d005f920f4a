#!/bin/sh
# Makes $BUILD/sear-VERSION.tar.xz: the last commit, and in prebuilt/ what it takes clang and Node.js to build from it.
set -eu
cd "$(dirname "$0")/.."
build=$(realpath -m "${BUILD:-build}")
git diff --quiet HEAD || echo "dist: the archive holds the last commit, without the changes since" >&2

rm -rf "$build/dist"
mkdir -p "$build/dist"
git archive --format=tar --prefix=source/ --output="$build/dist/source.tar" HEAD
time=$(git log -1 --format=%ct)
cd "$build/dist"
tar -xf source.tar
cmake -S source -B build -G Ninja --log-level=WARNING -DSEAR_TESTS=OFF -DSEAR_WITH_BPF=ON -DSEAR_WITH_VIEWER=ON
cmake --build build --target prebuilt
rm -f build/prebuilt/*/*.d
mv build/prebuilt source
# So that a build can tell when a patch has left them behind.
(cd source && find web src/base src/profile src/query src/views src/render src/linux/bpf src/record -type f \
    \( ! -path 'src/record/*' -o -path '*/bpf/*' \) ! -name '*_native.c' | LC_ALL=C sort | xargs sha256sum >prebuilt/sources)

name=sear-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' build/CMakeCache.txt)
mv source "$name"
tar --sort=name --mtime="@$time" --owner=0 --group=0 --numeric-owner --mode=go=rX -cJf "$build/$name.tar.xz" "$name"
rm -rf "$build/dist"
echo "$build/$name.tar.xz"
