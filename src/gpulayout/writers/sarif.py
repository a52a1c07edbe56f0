"""Findings as a SARIF 2.1.0 log, for code scanning and editors."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gpulayout.model.findings import Finding
from gpulayout.writers.json import encode

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def sarif_log(findings: Sequence[Finding], version: str) -> str:
    codes = {code: index for index, code in enumerate(dict.fromkeys(f.code for f in findings))}
    rules = [
        {"id": code, "shortDescription": {"text": code.replace("-", " ").capitalize()}}
        for code in codes
    ]
    run = {
        "tool": {"driver": {"name": "gpulayout", "version": version, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, codes[finding.code]) for finding in findings],
    }
    return encode({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(finding: Finding, rule_index: int) -> dict[str, Any]:
    text = ": ".join(filter(None, (finding.subject, finding.message)))
    if finding.hint:
        text += f"\nHint: {finding.hint}"
    location: dict[str, Any] = {}
    if finding.file:
        location["physicalLocation"] = {"artifactLocation": _artifact(finding.file)}
        if region := _region(finding):
            location["physicalLocation"]["region"] = region
    if finding.subject:
        kind = "member" if finding.path else "type"
        location["logicalLocations"] = [{"fullyQualifiedName": finding.subject, "kind": kind}]
    properties = {"rule": finding.rule, "hint": finding.hint, "details": finding.details}
    return {
        "ruleId": finding.code,
        "ruleIndex": rule_index,
        "level": finding.severity,
        # In a SARIF message, [text](target) is a link.
        "message": {"text": text.replace("](", "] (")},
        "locations": [location] if location else [],
        "properties": {
            key: value if isinstance(value, str) else dict(value)
            for key, value in properties.items()
            if value
        },
    }


def _artifact(path: str) -> dict[str, Any]:
    if path == "-":
        return {"description": {"text": "standard input"}}
    if os.path.isabs(path):
        return {"uri": Path(path).as_uri()}
    return {"uri": quote(os.fsencode(Path(path).as_posix()))}


def _region(finding: Finding) -> dict[str, int]:
    if finding.line and finding.line > 0:
        column = {"startColumn": finding.column} if finding.column else {}
        return {"startLine": finding.line, **column}
    byte = finding.position and finding.position.byte
    return {} if byte is None else {"byteOffset": byte}
