"""The ``verglas cases`` commands."""

import typer

app = typer.Typer(no_args_is_help=True, help="Find similar past accidents.")
