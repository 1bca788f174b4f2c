"""A pytest plugin, loaded before Django's settings, that gives each xdist worker a Redis database of its own.

pytest-django does the same for Postgres.
"""

import os

if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ["REDIS_URL"] = f"{os.environ['REDIS_URL'].partition('?')[0]}?db={int(worker.removeprefix('gw')) + 1}"
