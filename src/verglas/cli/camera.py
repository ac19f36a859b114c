"""The ``verglas camera`` commands."""

import typer

app = typer.Typer(no_args_is_help=True, help="Tell the surface state from pictures.")
