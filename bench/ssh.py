"""What --ssh adds to a plain ssh, against an sshd on loopback."""

import os
import shutil
import sys

from measure import BUILD, QUICK, ROOT, SEAR, Command, compare, figure, scratch

sys.path.append(str(ROOT / "scripts"))
from sshd import HOST, sshd  # noqa: E402

BYTES = 1 << (24 if QUICK else 28)


def added(name: str, ours: float, plain: float, at_most: float) -> None:
    figure(name, 1000 * (ours - plain), "ms", at_most=at_most,
           detail=f"{1000 * ours:.0f} ms against {1000 * plain:.0f}")


def main() -> None:
    with scratch() as folder, sshd(folder) as make_account:
        account = make_account(folder / "account")
        os.environ.update(account.environment)
        record: Command = [SEAR, "record", "--ssh", HOST]
        forget = f"{shutil.which('rm')} -rf {account.home}/.cache"
        usages = compare({"plain": ["ssh", HOST, "true"], "forget": ["sh", "-c", forget], "first": [*record, "true"],
                          "later": [*record, "true"], "local": [SEAR, "record", "true"]}, 15, folder)
        plain, local = usages["plain"].wall, usages["local"].wall
        added("first run, beyond ssh and a local recording", usages["first"].wall, plain + local, 500)
        added("later run, beyond ssh and a local recording", usages["later"].wall, plain + local, 30)
        figure("first run: time of `ssh HOST true`", usages["first"].wall / plain, "x",
               detail=f"{1000 * plain:.0f} ms for ssh")
        figure("later run: time of `ssh HOST true`", usages["later"].wall / plain, "x")

        flood = ["head", "-c", str(BYTES), "/dev/zero"]
        usages = compare({"plain": ["ssh", HOST, *flood], "sear": [*record, "--no-waits", *flood]}, 3, folder)
        figure("a flood of output: time of ssh", usages["sear"].wall / usages["plain"].wall, "x", at_most=2,
               detail=f"{BYTES / usages['sear'].wall / 1e6:.0f} MB/s")


if __name__ == "__main__":
    if (BUILD / "portable" / "sear").exists():
        main()
    else:
        print("skipped: run `make portable` first")
