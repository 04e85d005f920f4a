"""Boots a guest, and runs one script in it as root: PYTHONPATH=tests python3 -B -m vm.run 6.12 'as_user sear doctor'"""

import argparse
import shutil
import sys

from vm.guest import Guest, boot
from vm.kernels import KERNELS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", choices=KERNELS)
    parser.add_argument("script")
    parser.add_argument("--cpus", type=int)
    parser.add_argument("--timeout", type=int, default=600, metavar="SECONDS")
    parser.add_argument("--keep", metavar="FOLDER", help="copy the files that the script leaves to here")
    options = parser.parse_args()
    with boot(options.kernel, options.cpus) as machine:
        guest = Guest(machine)
        result = guest(options.script, status=None, timeout=options.timeout)
        if options.keep:
            shutil.copytree(guest.folder, options.keep, dirs_exist_ok=True)
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    return result.returncode


if __name__ == "__main__":
    sys.exit(main())
