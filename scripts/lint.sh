#!/bin/sh
# Checks the format, the folder order and the linters. With arguments, only those files.
# clang-tidy reads the compile commands of the build in $BUILD.
set -eu
cd "$(dirname "$0")/.."
build=${BUILD:-build}
status=0

if [ $# -gt 0 ]; then files=$(printf '%s\n' "$@"); else files=$(git ls-files --cached --others --exclude-standard); fi

# check PATTERN COMMAND...: runs the command on the files whose paths match.
check() {
    pattern=$1
    shift
    echo "$files" | grep -E "$pattern" | xargs -r "$@" || status=1
}

tidy() {
    mpi=-isystem/usr/include/$(uname -m)-linux-gnu/mpi
    for file in $(echo "$files" | grep '\.c$'); do
        if grep -qF "\"file\": \"$PWD/$file\"" "$build/compile_commands.json"; then
            echo "-p $build $file"
        elif echo "$file" | grep -qE '^(tests|bench|examples)/'; then
            echo "--config-file=tests/programs.clang-tidy $file -- -D_GNU_SOURCE -Iinclude $mpi"
        fi
    done
    echo "$files" | grep '\.cpp$' | sed 's|.*|--config-file=tests/programs.clang-tidy & -- -std=c++17 -Iinclude|'
}

check '\.(c|h|cpp)$' clang-format --dry-run --Werror
/usr/bin/python3 scripts/check_folder_order.py || status=1
check '\.py$' /usr/bin/flake8
check '^(scripts|bench)/.*\.py$' /usr/bin/mypy --no-error-summary
check '\.sh$|^\.ci/run$' shellcheck
report=$(tidy | xargs -r -L1 -P"$(nproc)" clang-tidy --quiet 2>&1) || status=1
echo "$report" | grep -vE '^$|warnings? generated' || true
if [ -f web/package.json ] && echo "$files" | grep -qE '\.(tsx?|m?js|css)$'; then
    npm --prefix web run --silent lint || status=1
fi
exit $status
