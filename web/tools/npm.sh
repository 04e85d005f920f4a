#!/bin/sh
# Runs npm with these arguments, also where it is not installed: Debian's package of it needs hundreds of others.
set -eu
if command -v npm >/dev/null; then exec npm "$@"; fi
# It fetches the npm that package.json names.
if command -v corepack >/dev/null; then exec corepack npm "$@"; fi

# Debian 11 and 12 have no Corepack. Their npm also runs from a folder that its packages are unpacked into.
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder/packages"
if [ "$(id -u)" = 0 ]; then # apt then downloads as a user of its own
    chmod 755 "$folder"
    chown _apt "$folder/packages"
fi
apt-get install --simulate --no-install-recommends -o Dir::State::status=/dev/null npm |
    awk '$1 == "Inst" && $2 ~ /^(npm$|node-|libjs-)/ { print $2 }' |
    (cd "$folder/packages" && xargs apt-get download -qq)
for package in "$folder"/packages/*.deb; do dpkg-deb --extract "$package" "$folder"; done
modules=$folder/usr/share/nodejs
ln -s nodejs "$folder/usr/share/node_modules" # where `import` looks
NODE_PATH=$modules:$folder/usr/lib/nodejs node "$modules/npm/bin/npm-cli.js" "$@"
