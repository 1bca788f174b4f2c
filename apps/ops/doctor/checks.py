"""Every check, in order. One that depends on a failed one is skipped, and all the others still run."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack

from django import db
from django.conf import settings
from django.core.management import CommandError
from django_scopes import scopes_disabled
from redis import RedisError

from apps.ops import startup_notes, startup_settings
from apps.ops.doctor import backups, machine, servers
from apps.ops.doctor.findings import Finding, Level, failure, ok, skipped, warning
from apps.ops.doctor.mail import mail
from apps.ops.doctor.payments import payments
from apps.ops.doctor.providers import Providers
from apps.ops.doctor.storage import storage
from apps.ops.doctor.webhooks import webhooks
from apps.ops.home_lock import database_of
from config.home import Home


def examine(home: Home) -> Generator[Finding, None, None]:
    local_model = startup_settings.local_model_settings(home)
    machine.reach_directly(local_model)
    providers = Providers(local_model)
    yield from _settings(home)
    yield from machine.files(home)
    yield from machine.proxy()
    with ExitStack() as stack:
        stack.enter_context(scopes_disabled())
        try:
            stack.enter_context(database_of(home))
        except CommandError as error:
            trouble, _, fix = str(error).partition(". ")
            yield failure("Database", f"{trouble}.", fix or "Run `remembot up`, and read its output.")
            database = False
        else:
            database = yield from _run("Database", servers.postgres)
        yield from _run("pgvector", servers.pgvector, database)
        tables = yield from _run("Migrations", servers.migrations, database)
        keys = yield from _run("Keys", servers.keys, tables)
        if tables:
            yield from _run("Standby", backups.standby)
        redis = yield from _run("Redis", servers.redis)
        yield from _run("Workers", servers.workers, redis)
        yield from _run("Jobs", servers.jobs, tables)
        yield from _run("Telegram", webhooks, keys)
        yield from _run("Files", storage)
        yield from _run("Models", providers.configured)
        if tables:
            yield from _run("Models", providers.chosen_by_bots)
    yield from _run("Backups", backups.passphrase)
    yield from _run("Mail", mail)
    yield from _run("Stripe", payments)


def _run(area: str, check: Callable[[], Iterator[Finding]], possible: bool = True) -> Generator[Finding, None, bool]:
    """Yields a check's findings, and returns whether it ran without a failure."""
    if not possible:
        yield skipped(area, "Not checked, because of a failure above.")
        return False
    try:
        findings = list(check())
    except (db.Error, RedisError) as error:
        server = "REDIS_URL" if isinstance(error, RedisError) else "DATABASE_URL"
        findings = [
            failure(area, f"The check failed. {error}", f"Check that server, and the rights of {server}'s user.")
        ]
    yield from findings
    return all(finding.level != Level.FAILURE for finding in findings)


def _settings(home: Home) -> Iterator[Finding]:
    for mistake in settings.SETTING_MISTAKES:
        yield failure("Settings", mistake, "Correct it in the environment or in .env.")
    if changed := startup_settings.changed_settings(home):
        fix = "If you have changed them, start `up` again. If not, run this in the environment and folder of `up`."
        yield warning("Settings", f"The running `up` has other values of {', '.join(changed)}.", fix)
    if not (settings.SETTING_MISTAKES or changed):
        yield ok("Settings", "All are well-formed.")
    if startup_notes.signup_is_closed_unasked():
        yield warning("Sign-up", startup_notes.SIGNUP_IS_CLOSED, startup_notes.HOW_TO_OPEN)
