"""Man pages and completions, read by the programs that they are for."""

import re
import shlex
import subprocess

import pytest

CASES = [
    ("sear flameg", {"flamegraph"}),
    ("sear --no-o", {"--no-open"}),
    ("sear report --st", {"--stdio"}),
    ("sear report --view thr", {"threads"}),
    ("sear record --engine ti", {"timer"}),
    ("sear convert --to sp", {"speedscope"}),
    ("sear init vs", {"vscode"}),
    ("sear report some", {"something.sear"}),
]


def output(folder, *command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=120)
    assert result.returncode == 0 and not result.stderr, result.stderr + result.stdout
    return result.stdout


def test_every_option_of_the_help_is_in_a_sound_man_page(sear):
    sear("manual", "pages")
    names = re.findall(r"^  ([a-z]+)  ", sear("--help").stdout.split("Subcommands")[1].split("\n\n")[0], re.M)
    assert len(names) > 10
    for words in [[], *([name] for name in names)]:
        page = "pages/" + "-".join(["sear", *words]) + ".1"
        output(sear.folder, "mandoc", "-Tlint", "-Werror", page)
        text = re.sub(".\b", "", output(sear.folder, "mandoc", "-Tascii", page))
        options = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", sear(*words, "--help").stdout, re.M)
        assert [option for option in options if option not in text] == ([] if words else ["--version", "--licenses"])


def bash_offers(folder, line):
    script = (f"source ./script; COMP_WORDS=({line}); COMP_CWORD={line.count(' ')}; _sear; "
              f'((${{#COMPREPLY[@]}})) && echo "${{COMPREPLY[@]}}" || compgen -f -- {line.split()[-1]}')
    return set(output(folder, "bash", "-c", script).split())


def fish_offers(folder, line):
    script = f"function sear; end; source ./script; complete -C {shlex.quote(line)}"
    return {row.split("\t")[0] for row in output(folder, "env", f"HOME={folder}", "fish", "-c", script).splitlines()}


def zsh_offers(folder, line):
    """zsh completes only on a terminal, where Tab puts the one match on the line."""
    (folder / "_sear").write_text((folder / "script").read_text())
    (folder / ".zshrc").write_text(f"""
        fpath=({shlex.quote(str(folder))} $fpath); autoload -U compinit; compinit -u
        sear() {{ print -r -- "$@" > words; exit }}
    """)
    script = f"zmodload zsh/zpty; zpty shell ZDOTDIR=$PWD zsh -i; zpty -w shell {shlex.quote(line)}$'\\t'"
    output(folder, "zsh", "-fc", script + "; zpty -r shell > /dev/null; true")
    return {word.rstrip("=") for word in (folder / "words").read_text().split()[line.count(" ") - 1:]}


@pytest.mark.parametrize("shell, offers", [("bash", bash_offers), ("fish", fish_offers), ("zsh", zsh_offers)])
def test_completions(sear, shell, offers):
    (sear.folder / "script").write_text(sear("completion", shell).stdout)
    (sear.folder / "something.sear").touch()
    assert [(line, offers(sear.folder, line)) for line, _ in CASES] == CASES
