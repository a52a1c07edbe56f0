"""GLSL's own directives, and the macros that a compiler predefines."""

import os

from gpulayout.readers.glsl import extensions
from gpulayout.readers.source import ReadOptions
from gpulayout.readers.text.cursor import Cursor
from gpulayout.readers.text.macros import Macro
from gpulayout.readers.text.preprocessor import Preprocessor

# By suffix: the stage, and the word for it in its macro.
_STAGES: dict[str, tuple[str | None, str | None]] = {
    ".vert": ("vertex", "VERTEX"),
    ".frag": ("fragment", "FRAGMENT"),
    ".comp": ("compute", "COMPUTE"),
    ".geom": ("geometry", "GEOMETRY"),
    ".tesc": ("tessellation_control", "TESSELLATION_CONTROL"),
    ".tese": ("tessellation_evaluation", "TESSELLATION_EVALUATION"),
    ".mesh": ("mesh", "MESH"),
    ".task": ("task", "TASK"),
    ".rgen": ("ray_generation", "RAY_GENERATION"),
    ".rint": ("intersection", "INTERSECTION"),
    ".rahit": ("any_hit", "ANY_HIT"),
    ".rchit": ("closest_hit", "CLOSEST_HIT"),
    ".rmiss": ("miss", "MISS"),
    ".rcall": ("callable", "CALLABLE"),
}
_LATEST = 460
_ONE = Macro.of("1")


class GlslPreprocessor(Preprocessor):
    """A source with no #version is a header, and is read as the latest desktop GLSL."""

    def __init__(self, path: str, options: ReadOptions, vulkan: bool) -> None:
        super().__init__(options)
        suffix = os.path.splitext(path.lower().removesuffix(".glsl"))[1]
        self.stage, self._stage_word = _STAGES.get(suffix, (None, None))
        self.version: int | None = None
        self.profile = "core"
        # Each enabled extension, with "require", "enable" or "warn".
        self.extensions: dict[str, str] = {}
        self._predefined: list[str] = []
        self._predefine(_LATEST)
        if vulkan:
            self.define("VULKAN", "100")

    def other_directive(self, name: str, line: Cursor, place: int) -> None:
        if name == "version":
            self._version(line)
        elif name == "extension":
            self._extension(line)
        else:
            super().other_directive(name, line, place)

    def _version(self, line: Cursor) -> None:
        if not (line.peek().isdecimal() and len(line.peek()) == 3):
            raise line.unexpected("a version such as 450")
        version = int(line.take())
        if line.peek() not in ("", "core", "compatibility", "es"):
            raise line.unexpected("core, compatibility or es")
        if self.version is None:
            self.version = version
            self.profile = "es" if version == 100 else line.peek() or "core"
            self.line_shift = int(self.profile != "es" and version < 330)
            self._predefine(version)

    def _extension(self, line: Cursor) -> None:
        name = line.name("an extension's name")
        line.expect(":")
        if line.peek() not in ("require", "enable", "warn", "disable"):
            raise line.unexpected("require, enable, warn or disable")
        # Declarations before a `disable` had the extension, so it stays listed.
        if name != "all" and line.peek() != "disable":
            self.extensions[name] = line.peek()
            if line.peek() == "require":
                self.define(name)

    def _predefine(self, version: int) -> None:
        for name in self._predefined:
            if self.macros.get(name) is _ONE:
                del self.macros[name]
        es = self.profile == "es"
        words = (extensions.EVERYWHERE + (extensions.ES if es else extensions.DESKTOP)).split()
        words.append("FRAGMENT_PRECISION_HIGH")
        if es:
            words.append("ES")
        elif version >= 150:
            words += "core_profile", f"{self.profile}_profile"
        if self._stage_word and not es:
            words.append(f"{self._stage_word}_SHADER")
        self._predefined = [f"GL_{word}" for word in words]
        self.macros.update({name: _ONE for name in self._predefined if name not in self.macros})
        self.define("__VERSION__", str(version))
