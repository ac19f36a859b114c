"""Run by Alembic, on the connection that ``migrating.upgrade`` hands it."""

from alembic import context

from verglas.store.migrating import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
