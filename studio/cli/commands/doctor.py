"""`doctor`: how models run on this machine, why, and how to fix problems or go faster."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from studio.cli.common import AsJson, open_studio, print_json, progress, terminal_context
from studio.errors import BadInput


def register(app: typer.Typer) -> None:
    app.command()(doctor)


def doctor(
    assume: Annotated[
        str | None,
        typer.Option(
            metavar="M", help="Another machine: cpu, xpu, mps, rocm, or like cuda:8.6,12GB."
        ),
    ] = None,
    packages: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="PKG,...", help="Assume these kernel packages."),
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option(
            "--report", metavar="FILE", help="Try each downloaded model, and write a file to share."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the device, precision and kernels that models use here, and why."""
    from studio.tasks.system.doctor import examine

    if file and (assume or packages):
        raise BadInput("A report describes the real computer. Leave out --assume and --with.")
    with open_studio() as studio:
        if assume is None:
            progress(0.0, "Checking this computer")
        report = examine(studio, assume, ",".join(packages or ()).split(","))
        faults, tried = studio.catalog.problems(), []
        if file:
            from studio.tasks.system.report import write_report

            tried = write_report(studio, report, file, terminal_context())
    if as_json:
        return print_json(report)
    problems = [" ".join(filter(None, problem.values())) for problem in report["problems"]]
    print(report["machine"])
    _section("Plan", (reason for reason in report["reasons"] if reason not in problems))
    _section("Memory", _memory(report["memory"]))
    _section("Workers' environment", (f"{name}={value}" for name, value in report["env"].items()))
    if assume is None:
        _section("Running now", _workers(report["workers"]))
    _section("Problems", [*problems, *faults])
    _section("To go faster", report["offers"])
    _section("Models", (f"{one['model']}: {one['fault'] or 'works'}" for one in tried))
    if file:
        print(f"\nWrote {file}. It holds none of your keys, names or texts.")


def _memory(memory: dict[str, Any] | None) -> Iterator[str]:
    if not memory or not memory["card_mb"]:
        return
    card, others, budget = (
        f"{memory[key] / 1024:.1f} GB" for key in ("card_mb", "other_programs_mb", "budget_mb")
    )
    yield f"The studio plans with {budget} of the GPU's {card}; other programs use {others}."
    for job, one in memory["models"].items():
        size_gb = one["gpu_memory_mb"] / 1024
        yield f"{job}: {one['model']}, {f'{size_gb:.1f} GB' if size_gb else 'not on this GPU'}"


def _workers(workers: list[dict[str, Any]] | None) -> list[str]:
    from studio.tasks.system.doctor import really_runs

    if workers is None:
        return [
            "No studio is running. While one runs, this lists its workers' devices and kernels."
        ]
    lines = [
        f"{worker['model']} ({worker['state']}, process {worker['pid']}) "
        f"{really_runs(worker['running'])}".strip()
        for worker in workers
    ]
    return lines or ["No model is loaded."]


def _section(title: str, lines: Iterable[str]) -> None:
    if body := "".join(f"\n  {line}" for line in lines):
        print(f"\n{title}{body}")
