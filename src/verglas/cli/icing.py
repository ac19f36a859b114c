"""The ``verglas icing`` commands."""

import typer

app = typer.Typer(no_args_is_help=True, help="Forecast icing from road weather station logs.")
