"""Alembic migrations of the tables in `gleaner_store`."""
