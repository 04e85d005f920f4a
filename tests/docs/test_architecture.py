"""What the docs say of the code is so, and the code keeps the rules that they state."""

import re
import subprocess
import sys
from collections import Counter

import pytest

from support.harness import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
SOURCES = {path: path.read_text() for top in ("src", "runtime", "web/bridge") for path in (ROOT / top).rglob("*.[ch]")}
CODE = "\n".join(SOURCES.values())


def test_paths_exist():
    pages = "".join(page.read_text() for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    paths = set(re.findall(r"`((?:src|runtime|web|scripts|tests)/[\w/.]+)`", pages))
    assert [path for path in paths if "NAME" not in path and "TARGET" not in path and not (ROOT / path).exists()] == []


def test_every_folder_is_mapped():
    assert [folder.name for folder in (ROOT / "src").iterdir() if f"`src/{folder.name}`" not in PAGE] == []


def test_the_functions_on_a_samples_way_exist():
    names = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| \d+ \|.*\|(.*)\|$", PAGE, re.M)))
    assert len(names) > 10 and [name for name in names if not re.search(rf"^\w.*\b{name}\(", CODE, re.M)] == []


def test_every_thread_of_the_recorder_is_listed():
    recorder = "".join(text for path, text in SOURCES.items() if re.search("/src/(record|linux|process)/", str(path)))
    threads = set(re.findall(r'thread_start\([^"]*"([\w-]+)"', recorder))
    assert threads == set(re.findall(r"`(sear-[\w-]+)`", PAGE.partition("| thread | does |")[2].partition("\n\n")[0]))


def test_threads_start_in_one_place():
    assert [path.name for path, text in SOURCES.items() if path.is_relative_to(ROOT / "src") and
            "pthread_create(" in text] == ["thread_native.c"]


def test_no_two_structs_share_a_name():
    counts = Counter(re.findall(r"^(?:static |const |typedef )*struct (\w+) \{", CODE, re.M))
    assert [name for name, count in counts.items() if count > 1] == []


@pytest.mark.parametrize("includes, problem", [
    ({"high/a": "low/b"}, None),
    ({"low/a": "high/b"}, "src/low may not include src/high"),
    ({"left/a": "right/b"}, "src/left may not include src/right"),
    ({"low/x/a": "low/y/b", "low/y/b": "low/z/c"}, None),
    ({"low/x/a": "low/y/b", "low/y/c": "low/z/d", "low/z/e": "low/x/f"}, "a cycle of folders"),
    ({"low/a": "low/x/b", "low/x/c": "low/d"}, "a cycle of folders"),
    ({"other/a": "low/b"}, "its folder is not in scripts/folders.txt"),
])
def test_the_folder_check(tmp_path, includes, problem):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/folders.txt").write_text("src/low\nsrc/left src/right\nsrc/high\n")
    for name in {*includes, *includes.values()}:
        header = tmp_path / f"src/{name}.h"
        header.parent.mkdir(parents=True, exist_ok=True)
        header.write_text(f'#include "{includes[name]}.h"\n' if name in includes else "")
    result = subprocess.run([sys.executable, ROOT / "scripts/check_folder_order.py", tmp_path], capture_output=True,
                            text=True)
    assert (result.returncode, problem in result.stderr) == (1, True) if problem else result.returncode == 0
