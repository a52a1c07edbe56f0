"""Runs a command over many files. One that fails gets an error finding, and the rest go on."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from gpulayout.api.loading import LoadOptions, read_shaders
from gpulayout.cli.inputs import one_block, open_source, shaders_below, split_argument
from gpulayout.cli.output import ERRORS_FOUND, FINE, UNUSABLE
from gpulayout.errors import GpuLayoutError, Position
from gpulayout.model.findings import Finding
from gpulayout.model.modules import Module

T = TypeVar("T")

# An argument to read, or a path and the reason why it cannot be.
_Job: TypeAlias = str | tuple[str, Finding]

# Below this, starting another process costs more than it saves.
_FILES_PER_PROCESS = 100


class Outcome(NamedTuple, Generic[T]):
    """What came of one file. If it was not `read`, its one finding says why."""

    result: T
    findings: tuple[Finding, ...]
    read: bool


def each_file(
    arguments: Iterable[str],
    options: LoadOptions,
    render: Callable[[Module], T],
    judge: Callable[[Module], Module] | None = None,
) -> list[Outcome[T]]:
    """Reads each file, lets `judge` add findings, and renders it; an unread file too.

    Many files are shared among processes, so both functions and the results must pickle.
    """
    jobs = [job for argument in arguments for job in _jobs(argument, options)]
    run = partial(_run, options, render, judge)
    processes = min(len(jobs) // _FILES_PER_PROCESS, _cores())
    if processes < 2 or any(isinstance(job, str) and job.startswith("-") for job in jobs):
        return [outcome for job in jobs for outcome in run(job)]
    import multiprocessing
    import signal

    ignore_ctrl_c = (signal.SIGINT, signal.SIG_IGN)
    with multiprocessing.get_context("fork").Pool(processes, signal.signal, ignore_ctrl_c) as pool:
        return [outcome for outcomes in pool.imap(run, jobs, 25) for outcome in outcomes]


def exit_status(outcomes: Sequence[Outcome[T]]) -> int:
    if not any(outcome.read for outcome in outcomes):
        return UNUSABLE
    findings = (finding for outcome in outcomes for finding in outcome.findings)
    return ERRORS_FOUND if any(finding.severity == "error" for finding in findings) else FINE


def _cores() -> int:
    # Elsewhere a new process must import everything again, which costs what it would save.
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def _jobs(argument: str, options: LoadOptions) -> Sequence[_Job]:
    if not os.path.isdir(argument):
        return [argument]
    try:
        return shaders_below(argument, options.get("language"))
    except GpuLayoutError as error:
        return [_failure(argument, error)]


def _run(
    options: LoadOptions,
    render: Callable[[Module], T],
    judge: Callable[[Module], Module] | None,
    job: _Job,
) -> list[Outcome[T]]:
    if isinstance(job, str):
        try:
            modules = [judge(module) if judge else module for module in _modules(job, options)]
            return [Outcome(render(module), module.findings, True) for module in modules]
        except GpuLayoutError as error:
            job = _failure(split_argument(job)[0], error)
    path, finding = job
    return [Outcome(render(Module(path, "unread", findings=(finding,))), (finding,), False)]


def _modules(argument: str, options: LoadOptions) -> Iterator[Module]:
    path, name = split_argument(argument)
    if name is None:
        yield from (shader.module for shader in read_shaders(open_source(path), options))
        return
    block = one_block(argument, options)
    findings = tuple(item for item in block.module.findings if item.block in (None, block.name))
    yield block.module._replace(blocks=(block.info,), resources=(), findings=findings)


def _failure(path: str, error: GpuLayoutError) -> tuple[str, Finding]:
    return path, Finding.from_error(error, Position(path))
