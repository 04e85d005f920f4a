#!/bin/sh
# Installs the packages that are missing, for each named list in scripts/packages.
# A line of a list is "PACKAGE [COMMAND]": the package is not needed where that command exists already.
# A * in a package's name stands for a version. The names are Debian's. dnf.txt translates those of the build.
set -euf
cd "$(dirname "$0")/packages"
case " $* " in *" build "*) [ -d ../../prebuilt ] || set -- "$@" toolchain ;; esac

wanted() {
    for list in "$@"; do sed 's/#.*//' "$list.txt"; done | while read -r package command; do
        [ -n "$command" ] && command -v "$command" >/dev/null || echo "$package"
    done | sed '/^$/d' | sort -u
}

missing_for_apt() {
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
    wanted "$@" | while read -r package; do
        echo "$installed" | grep -qxE "$(echo "$package" | sed 's/[.+]/\\&/g; s/\*/.*/')" || echo "$package"
    done
}

missing_for_dnf() {
    for list in "$@"; do
        case $list in
        build | toolchain | demo) wanted "$list" ;;
        *) echo "setup: with dnf, install the counterparts of scripts/packages/$list.txt yourself" >&2 ;;
        esac
    done | awk 'NR == FNR { key = $1; $1 = ""; names[key] = $0; next }
                { print (($0 in names) ? names[$0] : $0) }' dnf.txt - |
        xargs -rn1 | while read -r name; do rpm -q --whatprovides "$name" >/dev/null || echo "$name"; done
}

if command -v apt-get >/dev/null; then
    missing=$(missing_for_apt "$@" | xargs)
    install="apt-get install -y -qq --no-install-recommends -o APT::Keep-Downloaded-Packages=false"
elif command -v dnf >/dev/null; then
    missing=$(missing_for_dnf "$@" | xargs)
    # What no repository has is passed over. The build then says what it leaves out, or cannot go without.
    install="dnf install -y --setopt=strict=0 --setopt=install_weak_deps=0"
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
# The tests start an sshd of their own. This file keeps Debian's service from starting, now and at boot.
case " $missing " in *" openssh-server "*)
    echo "setup: the system's sshd stays off while /etc/ssh/sshd_not_to_be_run exists"
    $as_root install -D -m 644 /dev/null /etc/ssh/sshd_not_to_be_run
esac
# shellcheck disable=SC2086 # one word for each package
$as_root env DEBIAN_FRONTEND=noninteractive $install $missing
