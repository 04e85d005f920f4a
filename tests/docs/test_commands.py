"""Runs the sear commands that the docs show, each page in order, with a stand-in for the reader's program."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from support.harness import ROOT, SEAR, Sear
from support.zones import compile_with_libsear

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMAND = re.compile(r"(?:^|\| )(?:sudo |build/|\./)?sear (?!.*: warning: )")

# These need a whole machine, a terminal, a server, another tool or its file. Their own tests run them; here only their
# options are checked.
NEEDS_MORE = re.compile(r"sudo| -a\b| -p |--cgroup|--live|--kernel-function|--tracepoint|--debuginfod"
                        r"|--ssh|mpirun|run\.\*|--from|sear (view|server|upload|agent|schedule|top)|-e cycles"
                        r"|\w\.(txt|csv|tsv|xml|json|gz|out|prof|perf|stacks)\b(?<!big\.txt)(?<!-o workers\.json)")


def commands(page):
    lines, is_fenced = [], False
    for line in page.read_text().replace("\\\n", "").splitlines():
        is_fenced ^= line.startswith("```")
        if is_fenced or line.startswith("    "):
            lines.append(re.sub(r"\s+#.*", "", line).strip().removeprefix("$ "))
    return [line for line in lines if COMMAND.search(line)]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """What a reader would have at hand: programs, and profiles of them."""
    folder = tmp_path_factory.mktemp("reader")
    program = compile_with_libsear("docs/programs/stand_in.cpp")
    text = "\n".join(line for page in PAGES for line in commands(page))
    for name in set(re.findall(r"[ '\"]\./(\w[\w-]*)", text)) - {"sear"}:
        shutil.copy(program, folder / name)
    Sear(folder)("record", "--heap", "-F", 4000, program)
    for name in {"profile.sear.old", *re.findall(r" ([\w-]+\.sear)\b", text)} - {"profile.sear"}:
        shutil.copy(folder / "profile.sear", folder / name)
    Sear(folder)("convert", "-o", "out.folded")
    if subprocess.run(["perf", "record", "-q", "-e", "cpu-clock", "-g", program], cwd=folder).returncode:
        assert os.geteuid() != 0, "perf fails even for root"
        (folder / "perf.data").unlink(missing_ok=True)
    (folder / "debug").mkdir()
    return folder


def check_options(sear, line):
    for part in line.split(" | "):
        if found := COMMAND.search(part):
            words = shlex.split(re.sub(r"\$\([^)]*\)", "1234", part[found.end():]))
            words = words[:next((i for i, word in enumerate(words) if word in ("--", ">", "&")), len(words))]
            is_subcommand = re.search(rf"^  {re.escape(words[0])}  ", sear("--help").stdout, re.M)
            words.insert(1 if is_subcommand else 0, "--help")
            sear(*words)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_the_commands_of_a_page(prepared, tmp_path, page):
    folder = shutil.copytree(prepared, tmp_path / "here")
    shell = Sear(folder, "bash", env={"PATH": f"{SEAR.parent}:{os.environ['PATH']}"})
    is_denied = False
    for line in commands(page):
        # What follows a command that this user may not run would lack its file.
        is_denied |= " trace " in line and os.geteuid() != 0
        is_denied |= bool(re.search(r"perf(\.data| script)", line)) and not (folder / "perf.data").exists()
        if is_denied or NEEDS_MORE.search(line):
            check_options(Sear(folder), line)
        else:
            shell("-o", "pipefail", "-c", re.sub(r"^(build/|\./)sear", "sear", line))
