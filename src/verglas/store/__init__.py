"""What the service keeps, in SQLite or PostgreSQL."""

from verglas.store.database import StoreUnavailable
from verglas.store.store import Store

__all__ = ["Store", "StoreUnavailable"]
