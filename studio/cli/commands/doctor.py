"""`doctor`: how models run on this machine, why, and what would mend or speed it up."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from studio.cli.common import AsJson, open_studio, print_json, progress


def register(app: typer.Typer) -> None:
    app.command()(doctor)


def doctor(
    assume: Annotated[
        str | None,
        typer.Option(metavar="M", help="Another machine: cpu, xpu, mps, rocm, or like cuda:12.0."),
    ] = None,
    packages: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="PKG,...", help="Kernel packages to take as installed."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the device, precision and kernels that models use here, and why."""
    from studio.tasks.system.doctor import examine

    with open_studio() as studio:
        if assume is None:
            progress(0.0, "Looking at this computer")
        report = examine(studio, assume, ",".join(packages or ()).split(","))
        faults = studio.catalog.problems()
    if as_json:
        return print_json(report)
    problems = [" ".join(filter(None, problem.values())) for problem in report["problems"]]
    print(report["machine"])
    _section("Plan", (reason for reason in report["reasons"] if reason not in problems))
    _section("Set for workers", (f"{name}={value}" for name, value in report["env"].items()))
    if assume is None:
        _section("Running now", _workers(report["workers"]))
    _section("Problems", [*problems, *faults])
    _section("To go faster", report["offers"])


def _workers(workers: list[dict[str, Any]] | None) -> list[str]:
    from studio.tasks.system.doctor import really_runs

    if workers is None:
        return ["No studio is answering. While one runs, this lists what its workers really use."]
    lines = [
        f"{worker['model']} ({worker['state']}, process {worker['pid']}) "
        f"{really_runs(worker['running'])}".strip()
        for worker in workers
    ]
    return lines or ["No model is loaded."]


def _section(title: str, lines: Iterable[str]) -> None:
    if body := "".join(f"\n  {line}" for line in lines):
        print(f"\n{title}{body}")
