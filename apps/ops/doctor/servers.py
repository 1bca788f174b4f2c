"""Postgres, Redis, the workers and their jobs."""

from collections.abc import Iterator
from datetime import timedelta

import psycopg
from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Count, Q
from django.db.models.functions import Now

from apps.core.database import fetch
from apps.core.encryption import stored_secrets_are_readable
from apps.core.jobs.heartbeat import routines_run, unserved_queues
from apps.core.models import Job
from apps.ops.doctor.findings import Finding, failure, ok, warning
from apps.ops.preflight import ping_redis

OLDEST_POSTGRES = 15
OVERDUE = timedelta(minutes=2)


def postgres() -> Iterator[Finding]:
    try:  # Connects directly, because the pool would wait and then raise a timeout that hides the cause.
        with psycopg.connect(**connection.get_connection_params()) as database:
            version = database.info.server_version // 10_000
            [(read_only,)] = database.execute("SHOW transaction_read_only")
    except psycopg.Error as error:
        yield failure("Database", f"Postgres does not answer. {error}", "Start Postgres, or correct DATABASE_URL.")
        return
    if version < OLDEST_POSTGRES:
        yield failure("Database", f"Postgres {version} is too old.", f"Use Postgres {OLDEST_POSTGRES} or newer.")
    elif read_only == "on":
        fix = "Point DATABASE_URL at the primary server. Some hosts also do this when the disk is full."
        yield failure("Database", "It is read-only.", fix)
    else:
        yield ok("Database", f"Postgres {version} answers.")


def pgvector() -> Iterator[Finding]:
    sql = (
        "SELECT installed_version, to_regtype('vector') IS NOT NULL FROM pg_available_extensions WHERE name = 'vector'"
    )
    enable = "superuser run CREATE EXTENSION vector in this database."
    match fetch(sql, {}):
        case []:
            yield failure("pgvector", "The server does not have it.", f"Install it on the server, then have a {enable}")
        case [(None, _)]:
            yield failure("pgvector", "It is not enabled in this database.", f"Have a {enable}")
        case [(_, False)]:
            yield failure("pgvector", "Its schema is out of this role's sight.", "Add it to the role's search_path.")
        case [(version, _)]:
            yield ok("pgvector", f"Version {version} is enabled.")


def migrations() -> Iterator[Finding]:
    loader = MigrationLoader(connection)
    known, applied = loader.graph.nodes.keys(), loader.applied_migrations.keys()
    if waiting := known - applied:
        fix = "Start `remembot up` again, or for separate processes run `remembot prepare`."
        yield failure("Migrations", f"{len(waiting)} of {len(known)} are not applied.", fix)
    elif applied - known:
        yield failure("Migrations", "A newer Remembot has updated this database.", "Update this one too.")
    else:
        yield ok("Migrations", "All are applied.")


def keys() -> Iterator[Finding]:
    fix = (
        "Add the key that they were saved with to ENCRYPTION_KEYS, after a comma. If `up` generated it, it is in "
        "secrets.json in REMEMBOT_HOME, where restoring a backup also puts it."
    )
    if not settings.ENCRYPTION_KEYS:
        yield failure("Keys", "ENCRYPTION_KEYS is not set.", "Give this command the keys that the service has.")
    elif not stored_secrets_are_readable():
        yield failure("Keys", "ENCRYPTION_KEYS cannot read the stored tokens and keys.", fix)
    else:
        yield ok("Keys", "ENCRYPTION_KEYS reads every stored token and key.")


def redis() -> Iterator[Finding]:
    if not settings.REDIS_URL:
        yield failure("Redis", "`up` is not running, and REDIS_URL is not set.", "Start `remembot up`.")
    elif trouble := ping_redis():
        yield failure("Redis", f"It does not answer. {trouble}", "Start Redis, or correct REDIS_URL.")
    else:
        yield ok("Redis", "It answers.")


def workers() -> Iterator[Finding]:
    unserved = unserved_queues()
    for queue in unserved:
        fix = f"Start `remembot up` or `remembot worker {queue}`. If it is started, its log says why it stops."
        yield failure("Workers", f"No worker serves the queue {queue}.", fix)
    if not (unserved or routines_run()):
        fix = "Start `remembot beat`, unless the service has only just started."
        yield warning("Workers", "No routine has run for 30 seconds, so schedules and retries stand still.", fix)
    elif not unserved:
        yield ok("Workers", f"They serve {' and '.join(settings.QUEUE_THREADS)}.")


def jobs() -> Iterator[Finding]:
    parked = Job.objects.filter(parked=True).values_list("kind").annotate(Count("id")).order_by("kind")
    unclaimed = Q(lease_until=None) | Q(lease_until__lt=Now())
    overdue = Job.objects.filter(unclaimed, parked=False, run_at__lt=Now() - OVERDUE).count()
    if parked:
        listing = ", ".join(f"{count} of the kind {kind}" for kind, count in parked)
        fix = "`remembot jobs` lists them, and the log has their errors. Cure those, then `remembot jobs --retry`."
        yield warning("Jobs", f"Parked because they kept failing: {listing}.", fix)
    if overdue:
        fix = "Check that beat and the workers run (`up` runs them all). If they do, they are behind: add workers."
        yield warning("Jobs", f"Due for over two minutes and not begun: {overdue}.", fix)
    if not (parked or overdue):
        yield ok("Jobs", "None is parked or overdue.")
