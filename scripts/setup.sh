#!/bin/sh
# Installs the packages that are missing, for each named list in scripts/packages.
# A line of a list is "PACKAGE [COMMAND]": the package is not needed where that command exists already.
# A * in a package's name stands for a version. The names are Debian's. dnf.txt translates those of the build.
set -euf
cd "$(dirname "$0")/packages"

wanted() {
    for list in "$@"; do sed 's/#.*//' "$list.txt"; done | while read -r package command; do
        [ -n "$command" ] && command -v "$command" >/dev/null || echo "$package"
    done | sed '/^$/d'
}

if command -v apt-get >/dev/null; then
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
    missing=$(wanted "$@" | sort -u | while read -r package; do
        echo "$installed" | grep -qx "$(echo "$package" | sed 's/\./\\./g; s/\*/.*/')" || echo "$package"
    done | xargs)
    install="apt-get install -y -qq --no-install-recommends"
elif command -v dnf >/dev/null; then
    [ "$*" = build ] || echo "setup: with dnf, only the packages for the build are known. See scripts/packages/ for: $*" >&2
    missing=$(wanted build | while read -r package; do
        name=$(awk -v package="$package" '$1 == package { print $2 }' dnf.txt)
        rpm -q --whatprovides "${name:-$package}" >/dev/null || echo "${name:-$package}"
    done | sort -u | xargs)
    install="dnf install -y"
else
    echo "setup: this system has neither apt nor dnf. Install the counterparts of scripts/packages/ for: $*" >&2
    exit 0
fi
[ -n "$missing" ] || exit 0

echo "setup: installing $missing"
as_root=
if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "setup: sudo is not installed. As root, run: $install $missing" >&2
        exit 1
    fi
    as_root=sudo
fi
if command -v apt-get >/dev/null; then $as_root apt-get update -qq; fi
# shellcheck disable=SC2086 # one word for each package
$as_root env DEBIAN_FRONTEND=noninteractive $install $missing
