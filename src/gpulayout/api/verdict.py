"""What the results of `validate`, `check`, `check_project` and `probe` have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod

from gpulayout.model.findings import Finding


class Verdict(ABC):
    """True when there are no errors, and prints as its command does."""

    findings: tuple[Finding, ...]

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    @abstractmethod
    def format(self, name: str = "text") -> str: ...

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.format("text").rstrip("\n")
