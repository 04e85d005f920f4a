"""sear flamegraph beside flamegraph.pl, on the folded stacks of a real compile."""

from measure import ROOT, SEAR, compare, figure, run, scratch

PERL_SCRIPT = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


def main() -> None:
    with scratch() as folder:
        run([SEAR, "record", "--", "clang++", "-std=c++17", "-O2", "-c", ROOT / "examples/search_service.cpp"],
            cwd=folder)
        folded = folder / "compile.folded"
        run([SEAR, "convert", "-o", folded], cwd=folder)
        usage = compare({"sear": [SEAR, "flamegraph", folded], "perl": ["perl", PERL_SCRIPT, folded],
                         "profile": [SEAR, "convert", "--to", "svg", folded]})
        figure("flamegraph: times as fast as flamegraph.pl", usage["perl"].wall / usage["sear"].wall, at_least=30,
               detail=f"{folded.stat().st_size / 1e6:.1f} MB: {usage['sear'].wall * 1e3:.0f} ms, "
                      f"{usage['perl'].wall * 1e3:.0f} ms")
        figure("flamegraph: times as fast as drawing the same through a profile",
               usage["profile"].wall / usage["sear"].wall)


if __name__ == "__main__":
    main()
