"""Write docs/commands.md from the commands themselves. A test fails when the page is out of date."""

from collections.abc import Iterator
from pathlib import Path

from typer import Context
from typer.main import get_command

from verglas.cli.main import app

PAGE = Path(__file__).parents[1] / "docs/commands.md"
INTRODUCTION = """# Command reference

Results go to standard output, and messages and progress to standard error. A refusal exits non-zero with one
message. `scripts/write_command_reference.py` writes this page.
"""


def commands(group, path: str = "verglas") -> Iterator[tuple[str, object]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def row(command, parameter) -> str:
    usage, meaning = parameter.get_help_record(Context(command))
    cells = (f"`{usage}`", " ".join(meaning.split()))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def page() -> str:
    parts = [INTRODUCTION]
    for name, command in commands(get_command(app)):
        rows = "\n".join(row(command, parameter) for parameter in command.params)
        table = f"\n| Argument | Meaning |\n|---|---|\n{rows}\n" if rows else ""
        parts.append(f"## `{name}`\n\n{' '.join(command.help.split())}\n{table}")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
