"""Django's Postgres backend, with a share of the pool for each workspace and an end to waiting for a hung server."""
