"""Builds the other tests' programs for Arm."""

from support.harness import BUILD, compile_program

ARM_BUILD = BUILD / "portable-aarch64"
ARM_DEBIAN = BUILD / "arm" / "debian"
SIGNED = "-mbranch-protection=pac-ret+leaf+bti"


def cross_compile(sear, source, *flags, compiler="gcc"):
    """Puts the program in the test's folder, and returns the command that runs it there."""
    if compiler == "clang":
        flags = ("--target=aarch64-linux-gnu", *flags)
    elif compiler == "musl":
        musl = ARM_DEBIAN / "root/usr/lib/aarch64-linux-musl"
        compiler = "aarch64-linux-gnu-gcc"
        flags = ("-nostdinc", f"-isystem{ARM_DEBIAN}/root/usr/include/aarch64-linux-musl", "-nostdlib", f"-L{musl}",
                 musl / "Scrt1.o", "-lc", "-Wl,--dynamic-linker=/lib/ld-musl-aarch64.so.1", *flags)
    else:
        compiler = "aarch64-linux-gnu-" + ("g++" if source.endswith(".cpp") else "gcc")
    return "./" + sear.copy_in(compile_program(source, compiler=compiler, flags=("-O2", "-g", *flags))).name
