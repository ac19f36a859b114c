"""Bringing a database up to this release's tables."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from verglas.errors import VerglasError
from verglas.store.schema import REVISION, metadata

VERSION_TABLE = "verglas_version"


def revision_of(connection: Connection) -> str | None:
    """The revision that a database is at, or none if it is new."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))


def upgrade(connection: Connection, name: str, to: str = REVISION) -> None:
    """Migrate within the caller's transaction, so that an interruption leaves the database as it was."""
    # Alembic takes a third of a second to load, and most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    current = revision_of(connection)
    if not {current or to, to} <= known:
        raise VerglasError(f"{name}: was written by a newer Verglas. Upgrade Verglas to open it.")
    if current is None and (taken := set(inspect(connection).get_table_names()) & set(metadata.tables)):
        raise VerglasError(
            f"{name}: has a table '{min(taken)}' of some other program. Give Verglas a database of its own."
        )
    command.upgrade(config, to)
