"""The C compiler of tools/scipy_wheels.py: `scipy_compiler.py emcc|em++ CLANG_FLAGS ARGUMENTS...`.

emcc takes longer to start than most of these files take to compile, so it only links.
"""

import os
import re
import shlex
import sys

_FOR_OTHER_TARGETS = re.compile(
    r"-shared|-pthread|-fopenmp|-fexceptions|(-march=|-mabi=|-sPTHREAD|-Wl,--version-script).*"
)


def main(linker: str, flags: str, *given: str) -> None:
    arguments = [x for x in given if not _FOR_OTHER_TARGETS.fullmatch(x)]
    if {"-c", "-E"} & {*arguments}:
        clang, folder = {"emcc": "clang", "em++": "clang++"}[linker], os.getcwd()
        # LAPACK is most of the build's time, and little of a run's.
        arguments += ["-O1"] * ("lapack-netlib" in folder)
        arguments += ["-fvisibility=default"] * os.path.basename(folder).startswith("scipy-")
        os.execvp(clang, [clang, *shlex.split(flags), *arguments, "-w", "-Wno-return-mismatch"])
    for name in map(os.path.basename, given):
        if extension := re.fullmatch(r"(\w+)\.cpython-.*\.so", name):
            # Those warnings are of calls that would trap.
            arguments += [f"-sEXPORTED_FUNCTIONS=_PyInit_{extension[1]}", "-Wl,--fatal-warnings"]
        if name == "libopenblas.so":
            arguments += [f"-Wl,--rpath=$ORIGIN/{'../' * depth}scipy.libs" for depth in range(1, 6)]
    # As a side module, not even one of Meson's probes makes Emscripten build its libc.
    options = ["-fwasm-exceptions", "-sSUPPORT_LONGJMP=wasm", "-O0"]
    os.execvp(linker, [linker, "-sSIDE_MODULE=2", *arguments, *options])


if __name__ == "__main__":
    main(*sys.argv[1:])
