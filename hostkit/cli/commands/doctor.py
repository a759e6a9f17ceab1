"""The command `doctor`."""

from collections import Counter
from typing import Any

from hostkit import Level
from hostkit.cli import output
from hostkit.cli.options import json_option, strict_option
from hostkit.cli.session import Session, command, exit_code_for

Row = dict[str, Any]

_COUNTS = ("tools", "skills", "context", "deferred")


@command
@strict_option
@json_option
def doctor(session: Session, strict: bool, as_json: bool) -> int:
    """Start everything. Show what is wrong, how to fix it, and what each source costs.

    Exits with 1 if there is an error.
    """
    report = session.run(lambda host: host.admin.examine(), required=False)
    if as_json:
        output.print_json(report)
    else:
        _show(report)
    return exit_code_for([problem["level"] for problem in report["problems"]], strict=strict)


def _show(report: Row) -> None:
    files = [str(file) for file in (report["config"], *report["env_files"]) if file]
    places = f"Files: {', '.join(files) or 'none'}. State: {report['state_folder']}"
    output.lines([output.shorten_paths(places), ""])
    rows = [one | {"start": f"{one['seconds']:.2f} s"} for one in report["extensions"]]
    output.listing(rows, ["id", "state", *_COUNTS, "start"], as_json=False, empty="No extensions.")
    if rows:
        output.write()
        output.paragraph(
            f"Each request to a model carries {report['context']:,} characters of tools and "
            "instructions, hostkit's own included. Deferred ones wait until it searches for them."
        )
    for problem in report["problems"]:
        output.write()
        output.paragraph(f"{problem['source']}: {problem['message']}", label=problem["level"])
        if problem["fix"]:
            output.paragraph(problem["fix"], label="  fix")
    levels = Counter(problem["level"] for problem in report["problems"])
    output.lines(["", f"Errors: {levels[Level.ERROR]}. Warnings: {levels[Level.WARNING]}."])
