"""Checks that the source folders include each other only as scripts/folders.txt allows, and in no cycle."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')

# These unwind, and decode instructions, inside the target.
EXCEPTIONS = {(inner, outer) for inner in ("runtime/heap", "runtime/frail") for outer in ("src/base", "src/unwind")}


def levels(root: Path) -> dict[Path, int]:
    """Each folder that the list names, with the number of its line."""
    lines = [line for line in (root / "scripts/folders.txt").read_text().splitlines() if line[:1].isalpha()]
    return {folder.relative_to(root): level for level, line in enumerate(lines) for pattern in line.split()
            for folder in root.glob(pattern) if folder.is_dir()}


def includes(root: Path, source: Path) -> Iterator[tuple[int, Path]]:
    for number, line in enumerate((root / source).read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            places = (base / match[1] for base in (root / source.parent, root / "src", root / "include", root))
            if found := next((place for place in places if place.is_file()), None):
                yield number, found.resolve().relative_to(root)


def problems(root: Path) -> Iterator[str]:
    level = levels(root)
    uses: dict[Path, dict[Path, str]] = {}

    def listed(path: Path) -> list[Path]:
        """The named folders that hold it, the innermost first."""
        return [folder for folder in path.parents if folder in level]

    for file in sorted(file for top in ("include", "runtime", "src") for file in (root / top).rglob("*.[ch]")):
        source = file.relative_to(root)
        if not (owns := listed(source)):
            yield f"{source}: its folder is not in scripts/folders.txt"
            continue
        for number, header in includes(root, source):
            others = listed(header)
            if not others or header.parent == source.parent or (str(source.parent), str(others[0])) in EXCEPTIONS:
                continue
            own, other = (owns[0], others[0]) if owns[-1] == others[-1] else (owns[-1], others[-1])
            if other != own and level[other] >= level[own]:
                yield f"{source}:{number}: {own} may not include {other}, which does not come before it"
            else:
                uses.setdefault(source.parent, {}).setdefault(header.parent, f"{source}:{number}")

    while True:
        try:
            return graphlib.TopologicalSorter(uses).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            steps = (f"{uses[user][used]} includes {used}" for user, used in zip(cycle, cycle[1:]))
            yield "a cycle of folders: " + "; ".join(steps)
            del uses[cycle[0]][cycle[1]]


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1] if sys.argv[1:] else ".").resolve())) or 0)
