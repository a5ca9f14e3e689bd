"""Use cases, and the REST adapter over them."""
