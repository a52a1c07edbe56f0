"""The process that calls Slang's C interface. It prints a line of JSON after each step."""

import ctypes
import json
import sys
from ctypes import byref, c_char_p, c_size_t, c_void_p
from typing import Any

_SLANG_LANGUAGE = 1


def _report(**result: str) -> None:
    print("\n" + json.dumps(result), flush=True)


def _blob_bytes(blob: c_void_p) -> bytes:
    """After IUnknown's three methods, ISlangBlob has its pointer and its size."""
    methods = ctypes.cast(blob, ctypes.POINTER(ctypes.POINTER(c_void_p)))[0]
    start, size = (ctypes.CFUNCTYPE(c_size_t, c_void_p)(methods[at])(blob) for at in (3, 4))
    return ctypes.string_at(start, size)


def main(job: dict[str, Any]) -> None:
    slang = ctypes.CDLL(job["library"])
    for name in ("CreateSession", "CreateCompileRequest", "GetReflection", "GetCompileRequestCode"):
        getattr(slang, f"sp{name}").restype = c_void_p
    slang.spGetDiagnosticOutput.restype = c_char_p
    session = c_void_p(slang.spCreateSession(None))
    path, text = job["path"].encode(errors="surrogateescape"), job["text"].encode()

    def compiled(*extra: str) -> c_void_p | None:
        words = [word.encode(errors="surrogateescape") for word in (*job["arguments"], *extra)]
        request = c_void_p(slang.spCreateCompileRequest(session))
        argv = (c_char_p * len(words))(*words)
        failed = slang.spProcessCommandLineArguments(request, argv, len(words)) < 0
        if not failed:
            unit = slang.spAddTranslationUnit(request, _SLANG_LANGUAGE, None)
            slang.spAddTranslationUnitSourceString(request, unit, path, text)
            failed = slang.spCompile(request) < 0
        _report(log=(slang.spGetDiagnosticOutput(request) or b"").decode(errors="replace"))
        return None if failed else request

    if request := compiled("-no-codegen"):
        blob = c_void_p()
        slang.spReflection_ToJson(c_void_p(slang.spGetReflection(request)), request, byref(blob))
        _report(reflection=_blob_bytes(blob).decode(errors="replace").rstrip("\0"))
        if request := compiled("-whole-program"):
            size = c_size_t()
            start = slang.spGetCompileRequestCode(request, byref(size))
            _report(code=ctypes.string_at(start, size.value).hex())


if __name__ == "__main__":
    main(json.load(sys.stdin))
