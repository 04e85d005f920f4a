#!/bin/sh
# Installs the viewer's npm packages, unless the lock file is as it was at the last install.
#   install.sh all              every package, in web/node_modules, for tests, linters and benchmarks
#   install.sh bundler FOLDER   only what bundling needs, in FOLDER/node_modules
set -eu
web=$(cd "$(dirname "$0")/.." && pwd)
case "${1:-}" in
all) folder=$web omit= ;;
bundler) folder=$2 omit=--omit=dev ;;
*) echo "usage: install.sh all | bundler FOLDER" >&2; exit 2 ;;
esac

# Tests that run side by side may all ask at once.
exec 9<"$folder"
flock 9
installed=$folder/node_modules/.installed-lock.json
cmp -s "$web/package-lock.json" "$installed" && exit 0
[ "$folder" = "$web" ] || cp "$web/package.json" "$web/package-lock.json" "$folder"
cd "$folder"
"$web/tools/npm.sh" ci $omit --ignore-scripts --prefer-offline --no-audit --no-fund --no-update-notifier \
    --loglevel=error >&2 || {
    echo "sear: cannot install the viewer's npm packages. docs/installing.md says how to build without them." >&2
    exit 1
}
cp "$web/package-lock.json" "$installed"
