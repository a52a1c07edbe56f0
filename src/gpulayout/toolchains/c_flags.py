"""Keeps the flags of a build that bear on layout, and drops those that write or hide things."""

from __future__ import annotations

import re
from collections.abc import Sequence

_DROPPED_WITH_VALUE = frozenset({
    "-o", "--output", "-x", "-MF", "-MT", "-MQ", "-MJ", "-include-pch", "-dumpdir", "-dumpbase",
    "-aux-info", "--serialize-diagnostics", "-serialize-diagnostics",
})  # fmt: skip
_DROPPED = re.compile(
    r"""-[cSE] | -- | -o.+ | --output=.* | -x.+ | -M.* | -Wp,-M.* | -W(?![pa],).* | -Wa,-a.*
    | -pedantic.* | -g(?!cc-).* | --?save-temps.* | --?coverage | -emit-llvm
    | -f(?:no-)?(?:
        lto.* | fat-lto-objects | whole-program-vtables | sanitize.* | syntax-only | split-dwarf.*
        | debug-.* | file-prefix-map=.* | emit-struct-debug-.* | limit-debug-info | use-ctor-homing
        | profile-.* | test-coverage | coverage-.* | stack-usage | dump-.* | time-trace.*
        | save-optimization-record.* | callgraph-info.* | diagnostics-.* | color-diagnostics
        | modules-ts | module-mapper=.* | deps-.* | pch-.* | virtual-function-elimination
    )""",
    re.VERBOSE,
)
# Their values may look like flags or files.
_KEPT_WITH_VALUE = frozenset({
    "-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-isysroot",
    "--sysroot", "-target", "-arch", "-Xclang", "-Xpreprocessor", "-Xassembler", "-Xlinker",
    "-mllvm",
})  # fmt: skip


def layout_flags(flags: Sequence[str]) -> list[str]:
    """Without those for output, dependencies, warnings, debug information, LTO and profiling."""
    kept: list[str] = []
    words = iter(flags)
    for word in words:
        if word in _DROPPED_WITH_VALUE:
            next(words, None)
        elif word in _KEPT_WITH_VALUE:
            value = next(words, "")
            # A precompiled header is built for other flags. CMake includes its text as well.
            if (word, value) == ("-Xclang", "-include-pch"):
                next(words, None)
                next(words, None)
            elif (word, value) != ("-Xclang", "-emit-pch"):
                kept += [word, value]
        elif not _DROPPED.fullmatch(word):
            kept.append(word)
    return kept
