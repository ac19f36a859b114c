"""``verglas init``."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from verglas.cli.messages import say
from verglas.cli.service_options import (
    SETTINGS_FILE,
    PasswordStdinOption,
    chosen_password,
    opened_access,
    settings_of,
    shell_user,
)
from verglas.errors import VerglasError
from verglas.server import Role

_PASSWORD_FILE = "first-password.txt"


def init(
    folder: Annotated[Path, typer.Argument(help="Where the settings and the data will live.")] = Path(),
    name: Annotated[str, typer.Option(help="The network's name, for the console's title.")] = "Verglas",
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="The control room's time zone. By default, this machine's."),
    ] = None,
    stations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A stations table. Each of its rows becomes a site.")
    ] = None,
    admin: Annotated[str, typer.Option(metavar="NAME", help="The first admin's name.")] = "admin",
    password_stdin: PasswordStdinOption = False,
) -> None:
    """Write a commented settings file, make the database, and add the first admin."""
    path = folder / SETTINGS_FILE
    if os.path.lexists(path):
        raise VerglasError(
            f"{path}: is there already, and was left as it is. Edit it, or give another folder."
        )

    from verglas.server.access import checked_name

    admin = checked_name(admin)
    text = _settings_text(folder, name, timezone, stations)
    password = chosen_password(admin, password_stdin)
    folder.mkdir(parents=True, exist_ok=True)
    # Camera and database passwords will be typed into it.
    _write_private(path, text)
    try:
        settings = settings_of(path)
        with opened_access(settings) as access:
            if access.accounts.users():
                account = f"Kept the database in {settings.data}, with its users and their passwords."
            else:
                account = f"Added the admin '{admin}'."
                if password is None:
                    password, file = _password_in_a_file(settings.data)
                    account += f" The password is in {file}: delete that file once you have read it."
                access.add_user(admin, Role.ADMIN, password, shell_user())
    except BaseException:
        # So that the command can simply be run again.
        path.unlink()
        raise
    command = "verglas serve" + ("" if folder == Path() else f" --config {shlex.quote(str(path))}")
    step = "check its sites and sources" if stations else "add your sites and sources to it"
    say(f"Wrote {path}, with the time zone {settings.timezone}.", account)
    say(f"Next: {step}, run `{command}`, and open http://{settings.server.host}:{settings.server.port}")


def _settings_text(folder: Path, name: str, timezone: str | None, stations: Path | None) -> str:
    from tzlocal import get_localzone_name

    from verglas.readings import read_stations
    from verglas.readings.zones import zone_named
    from verglas.service.settings_file import example_settings

    zone = zone_named(timezone or get_localzone_name() or "UTC").name
    if not stations:
        return example_settings(name=name, timezone=zone)
    table = read_stations(stations)
    say(*table.notes, f"Sites in {stations}: {table.frame.height:,}.")
    # Relative where it can be, so that the folder can be moved or restored elsewhere.
    place, home = stations.resolve(), folder.resolve()
    place = place.relative_to(home) if place.is_relative_to(home) else place
    return example_settings(name=name, timezone=zone, stations=str(place))


def _password_in_a_file(folder: Path) -> tuple[str, Path]:
    """Without a terminal, whatever is printed is likely to end up in a log."""
    from verglas.server import passwords

    password, file = passwords.suggested(), folder / _PASSWORD_FILE
    _write_private(file, f"{password}\n")
    return password, file


def _write_private(path: Path, text: str) -> None:
    content = text.encode(errors="replace")
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
