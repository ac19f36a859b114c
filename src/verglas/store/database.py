"""Connections and transactions. What a write has committed is on disk, and a failure is put in words."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from verglas.errors import VerglasError

_WAIT_S = 20
_CONNECT_WAIT_S = 5
_CLAIM_KEY = int.from_bytes(b"verglas", "big")
# Without the probes, a machine that lost its power would keep its claim for over two hours.
_CLAIM = (
    f"SELECT pg_try_advisory_lock({_CLAIM_KEY}), set_config('tcp_keepalives_idle', '15', false), "
    "set_config('tcp_keepalives_interval', '5', false), set_config('tcp_keepalives_count', '3', false)"
)


class StoreUnavailable(VerglasError):
    """The database cannot be used just now. Nothing was changed, and the same call may work later."""


class Database:
    """One SQLite file or PostgreSQL database, for any number of threads. Writers take turns."""

    def __init__(self, address: str) -> None:
        url = _parsed(address)
        self.file = sqlite_file(address)
        self.name = str(self.file or url.set(query={}).render_as_string(hide_password=True))
        self.failure: str | None = None
        """What last went wrong, until a write has succeeded."""
        self._writer = Lock()
        self._claim: Connection | None = None
        if self.file:
            self._inode = _created(self.file)
            self._engine = _sqlite_engine(self.file)
        else:
            self._engine = create_engine(
                url.set(drivername="postgresql+psycopg"),
                pool_pre_ping=True,
                hide_parameters=True,
                connect_args={"connect_timeout": _CONNECT_WAIT_S, "tcp_user_timeout": 1000 * _WAIT_S},
            )

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A transaction that sees one moment throughout."""
        options: dict[str, Any] = {} if self.file else {"isolation_level": "REPEATABLE READ"}
        with self._transaction("BEGIN", options) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is committed, and on disk, once the block has ended without an error."""
        with self._writer:
            with self._transaction("BEGIN IMMEDIATE", {}) as connection:
                yield connection
            self.failure = None

    def claim(self) -> None:
        """Keep other services off a PostgreSQL database until closed. Call it again to renew a lost claim."""
        if self.file:
            return
        if self._claim:
            with suppress(exc.SQLAlchemyError):
                self._claim.exec_driver_sql("SELECT 1")
                return
            self._give_up_claim()
        with self._in_words():
            self._claim = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            is_ours = self._claim.exec_driver_sql(_CLAIM).scalar()
        if not is_ours:
            self._give_up_claim()
            raise VerglasError(f"{self.name}: another Verglas service is using it. Stop that first.")

    def close(self) -> None:
        """Let go of every connection."""
        self._give_up_claim()
        self._engine.dispose()

    def _give_up_claim(self) -> None:
        claim, self._claim = self._claim, None
        if claim:
            with claim, suppress(exc.SQLAlchemyError):
                claim.exec_driver_sql("SELECT pg_advisory_unlock_all()")

    @contextmanager
    def _transaction(self, begin: str, options: dict[str, Any]) -> Iterator[Connection]:
        self._check_file()
        with (
            self._in_words(),
            self._engine.connect() as connection,
            connection.execution_options(**options).begin(),
        ):
            if self.file:
                connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def _in_words(self) -> Iterator[None]:
        try:
            yield
        except (exc.IntegrityError, exc.DataError):
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", "too many callers are waiting")).splitlines()[0]
            raise self._failed(
                f"{self.name}: the database cannot be used: {cause}. Check that it is there and that its "
                "disk has room, then try again."
            ) from error

    def _failed(self, message: str) -> StoreUnavailable:
        self.failure = message
        return StoreUnavailable(message)

    def _check_file(self) -> None:
        """SQLite would go on writing to a deleted file, and all that it acknowledged would be lost."""
        if not self.file:
            return
        try:
            inode = self.file.stat().st_ino
        except OSError as error:
            raise self._failed(
                f"{self.name}: the database file is gone: {error.strerror}. Put it back, or stop the service "
                "and run 'verglas restore'."
            ) from error
        if inode != self._inode:
            self._engine.dispose()
            self._inode = inode


def sqlite_file(address: str) -> Path | None:
    """The file that an address names, unless it names a server."""
    url = _parsed(address)
    return Path(url.database or "").absolute() if url.get_backend_name() == "sqlite" else None


def _parsed(address: str) -> URL:
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        url = URL.create("none")
    kind = url.get_backend_name()
    is_file = kind == "sqlite" and url.database not in (None, "", ":memory:")
    # An unescaped @ in a password would put the rest of it into the host's name, and so into messages.
    if not (is_file or kind in ("postgresql", "postgres")) or "@" in f"{url.host}":
        raise VerglasError(
            "database: not an address such as postgresql://user:password@host/name or sqlite:///path. "
            "In a password, write @ as %40."
        )
    return url


def _created(file: Path) -> int:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not file.exists():
            file.touch(mode=0o600)
        return file.stat().st_ino
    except OSError as error:
        raise StoreUnavailable(f"{file}: cannot make the database: {error.strerror}.") from error


def _sqlite_engine(file: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(file)),
        connect_args={"timeout": _WAIT_S, "isolation_level": None},
        max_overflow=-1,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def make_durable(connection: Any, _: object) -> None:
        for pragma in (
            "journal_mode=WAL",
            "synchronous=FULL",
            "foreign_keys=ON",
            "journal_size_limit=67108864",
        ):
            connection.execute(f"PRAGMA {pragma}")

    return engine
