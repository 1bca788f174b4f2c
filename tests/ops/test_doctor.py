"""The doctor's findings. test_up.py runs the command beside a real `up`."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.cache import cache
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from apps.bots.models import Bot
from apps.core import open_files
from apps.core.jobs import heartbeat
from apps.core.jobs.sweeper import sweep
from apps.core.models import Job
from apps.ops import startup_settings
from apps.ops.doctor.checks import examine
from apps.ops.doctor.findings import Level
from apps.ops.doctor.payments import EVENTS
from apps.telegram.models import PollerLease
from config.home import Home
from config.outgoing import Proxies
from tests.fakes import refusals
from tests.fakes.bucket import Bucket
from tests.fakes.provider import Fail, Provider, Raw
from tests.fakes.proxy import Proxy
from tests.fakes.stripe import PRICE, Refused, Stripe
from tests.ops.copies import restored
from tests.ops.running import Running
from tests.support import routine, rows, work

NOWHERE = "127.0.0.1:9"


class ListingProvider(Provider):
    models = None  # Shutdown dates by name, or None for a provider without /models.

    def handle(self, request, body):
        if request.command != "GET":
            super().handle(request, body)
        elif self.models is None:
            request.answer(404, b"<h1>Not found</h1>")
        else:
            request.answer(200, {"data": [{"id": name, "shutdown_date": day} for name, day in self.models.items()]})


class StripeWithEndpoints(Stripe):
    endpoints = None  # None for a key that may not read them.

    def _route(self, call, named, params):
        if call != "GET webhook_endpoints":
            return super()._route(call, named, params)
        if self.endpoints is None:
            raise Refused(403, "The key lacks a permission.")
        return {"object": "list", "data": self.endpoints}


@pytest.fixture(scope="module")
def fake_stripe():
    return StripeWithEndpoints()


@pytest.fixture
def model(model, settings):
    provider = ListingProvider()
    for use in ("OPENAI", "EMBEDDING", "TRANSCRIPTION", "WEB_SEARCH"):
        setattr(settings, f"{use}_BASE_URL", provider.url)
    return provider


@pytest.fixture
def doctor(bot, settings, tmp_path, monkeypatch):
    """Gives the findings of one level, by default those that call for action."""
    for queue in settings.QUEUE_THREADS:
        heartbeat.beat(queue)
    sweep()
    settings.BACKUP_PASSPHRASE = "tall green horse"
    monkeypatch.setattr(open_files, "NEEDED", 256)  # Whatever this machine allows.

    def run(*levels):
        wanted = levels or (Level.FAILURE, Level.WARNING)
        return "\n".join(str(finding) for finding in examine(Home(tmp_path)) if finding.level in wanted)

    return run


def in_days(days):
    return str(timezone.now().date() + timedelta(days=days))


def test_sound_service_has_nothing_to_fix_and_is_left_as_it_was(doctor, bot, model, settings):
    bot.upload("a.txt", b"a")
    files, model.calls = list(settings.MEDIA_ROOT.rglob("*")), []
    areas = {line.split()[1] for line in doctor(Level.OK).splitlines()}
    assert " ".join(sorted(areas)) == (
        "Backups: Database: Files: Jobs: Keys: Mail: Migrations: Models: Open Redis: Settings: Telegram: Workers: "
        "pgvector:"
    )
    called = [call.body["model"] for call in model.calls]
    assert called == ["talker", "thinker", settings.EMBEDDING_MODEL, settings.TRANSCRIPTION_MODEL]
    assert (doctor(), list(settings.MEDIA_ROOT.rglob("*"))) == ("", files)


def test_models_that_fail_or_will_soon_shut_down_are_named(doctor, bot, model, settings, monkeypatch):
    rows(Bot).update(model="chosen")
    model.models = {"talker": in_days(18), "thinker": in_days(400), "chosen": in_days(-1), "other": in_days(1)}
    model.next("check", Fail(400, {"message": "Use max_tokens, not max_completion_tokens."}))
    warned = doctor().splitlines()
    assert warned[:2] == [
        f"warn Models: REPLY_MODEL talker at 127.0.0.1 shuts down on {in_days(18)}.",
        "     Fix: Set REPLY_MODEL to its successor.",
    ]
    assert ("searcher at 127.0.0.1 is not in" in warned[2], "chosen, which" in warned[4], len(warned)) == (
        True,
        True,
        6,
    )

    monkeypatch.setenv("TRANSCRIPTION_API_KEY", secret := "a-key-to-keep-secret")
    model.next("check", Fail(401), Fail(404, {"code": "model_not_found"}))
    model.next("embedding", Fail(429, {"type": "insufficient_quota"}))
    model.next("transcription", Fail(400, {"message": f"No use for {secret} or {settings.OPENAI_API_KEY}"}))
    failed = doctor(Level.FAILURE)
    for fix in ("Set OPENAI_API_KEY", "Set BACKGROUND_MODEL", "Add credit", "TRANSCRIPTION_MODEL=none"):
        assert fix in failed
    assert ("No use for" in failed, secret in failed, settings.OPENAI_API_KEY in failed) == (True, False, False)

    settings.OPENAI_BASE_URL, settings.EMBEDDING_MODEL = f"http://{NOWHERE}", "none"
    assert doctor(Level.FAILURE).count("Check OPENAI_BASE_URL") == 2
    settings.OPENAI_BASE_URL = settings.OPENAI_API_KEY = ""
    assert "--local-model" in doctor(Level.FAILURE)


def test_each_bot_whose_messages_do_not_arrive_is_named(doctor, bot, owner, telegram, settings):
    taken, removed, failing, revoked = (owner.bot().account for _ in range(4))
    taken.webhook, removed.webhook = {"url": f"https://other.example.com/{taken.token}"}, {}
    failing.troubles = {"pending_update_count": 4, "last_error_message": "SSL error"}
    del telegram.accounts[revoked.token]
    found = doctor()
    troubles = {line.split()[2]: line.partition("): ")[2] for line in found.splitlines()[::2]}
    assert troubles == {
        f"@{taken.username}": "its messages go to other.example.com.",
        f"@{removed.username}": "its webhook has been removed.",
        f"@{failing.username}": "delivery fails, with 4 waiting. Telegram says: SSL error",
        f"@{revoked.username}": "the token is refused.",
    }
    assert (found.count("Fix: "), taken.token in found) == (4, False)

    settings.PUBLIC_URL = "https://new.example.com"
    assert f"(bot {bot.id}): it is not registered under https://new.example.com." in doctor()
    settings.TELEGRAM_API_URL = f"http://{NOWHERE}"
    assert doctor().splitlines()[::2] == ["FAIL Telegram: It does not answer (no connection could be made)."]


def test_polling_beside_a_public_url_needs_a_poller(doctor, settings):
    settings.TELEGRAM_POLLING = True
    assert "it is not registered for long polling, as TELEGRAM_POLLING is on" in doctor()
    routine("telegram.registration.register_stale")
    work()
    assert "no poller runs" in doctor()
    PollerLease.objects.create(id=1, token=uuid4(), until=timezone.now() + timedelta(hours=1))
    assert (doctor(), "by long polling: 1 of 1" in doctor(Level.OK)) == ("", True)


def test_low_limit_on_open_files_is_named(doctor, monkeypatch):
    monkeypatch.setattr(open_files, "NEEDED", open_files.limit() + 1)
    assert "LimitNOFILE" in doctor()


def test_refused_region_and_an_address_that_is_no_api_are_named(doctor, model):
    model.next("check", refusals.OPENAI_REGION, Raw(200, b"<html>"))
    assert [line.split()[1:3] for line in doctor().splitlines()[1::2]] == [
        ["Set", "HTTPS_PROXY"],
        ["Set", "OPENAI_BASE_URL"],
    ]


def test_what_goes_through_the_proxy_is_listed_and_its_failures_are_named(doctor, settings):
    with Proxy() as proxy:
        address, port = proxy.url("socks5h"), proxy.server_address[1]
        settings.PROXIES = Proxies(address, address, (settings.TELEGRAM_API_URL.partition("//")[2],))
        assert [line for line in doctor(Level.OK, Level.FAILURE).splitlines() if "Proxy" in line or "FAIL" in line] == [
            f"ok   Proxy: socks5h://127.0.0.1:{port}, for models, takes connections.",
            "ok   Proxy: These go direct: Telegram, mail, Postgres, Redis.",
        ]
        settings.PROXIES = Proxies(*[proxy.url("socks5h", "wrong")] * 2)
        found = doctor()
        assert ("Telegram: It does not answer (The proxy refused" in found, "the proxy fails" in found) == (True, True)
        proxy.shutdown()
    assert "cannot be reached" in doctor()


def test_local_model_is_not_asked_through_the_proxy(doctor, settings, monkeypatch):
    local = ListingProvider()
    monkeypatch.setattr(startup_settings, "local_model_settings", lambda home: {"OPENAI_BASE_URL": local.url})
    with Proxy() as proxy:
        settings.PROXIES = Proxies(*[proxy.url("socks5h")] * 2)
        assert (doctor(), bool(local.calls), proxy.carried(local.url)) == ("", True, False)
        proxy.shutdown()


def test_stripes_key_price_and_webhook_are_checked(doctor, stripe, settings):
    address = "https://bots.example.com/webhooks/stripe/"
    endpoint = {"url": address, "status": "enabled", "enabled_events": sorted(EVENTS)}
    for endpoints in (None, [endpoint], [endpoint | {"enabled_events": ["*"]}]):
        stripe.endpoints = endpoints
        assert doctor() == ""
    for change, words in (
        ({"url": "https://old.example.com/webhooks/stripe/"}, f"add a webhook at {address}"),
        ({"status": "disabled"}, "enable the webhook"),
        ({"enabled_events": sorted(EVENTS - {"invoice.paid"})}, "add to it: invoice.paid."),
    ):
        stripe.endpoints = [endpoint | change]
        assert words in doctor()
    for change, words in (({"active": False}, "is archived"), ({"recurring": None}, "is not recurring")):
        stripe.objects[PRICE] |= change
        assert words in doctor()
    for name, value, words in (
        ("STRIPE_WEBHOOK_SECRET", "", "No webhook secret"),
        ("STRIPE_PLUS_PRICE_ID", "price_gone", "does not exist in test mode"),
        ("STRIPE_SECRET_KEY", "sk_test_wrong", "The key is refused"),
        ("STRIPE_API_URL", f"http://{NOWHERE}", "Stripe: It does not answer"),
    ):
        setattr(settings, name, value)
        assert words in doctor()


def test_managed_payments_needs_a_tax_code(doctor, stripe, settings):
    stripe.endpoints, settings.STRIPE_MANAGED_PAYMENTS = None, True
    assert "Fix: In Stripe's product catalogue, give the product a tax code" in doctor(Level.FAILURE)
    stripe.tax_code = "txcd_10105002"
    assert doctor() == ""


def test_workers_jobs_storage_keys_and_migrations_are_checked(doctor, bot, settings):
    bot.write("one")
    Job.objects.update(parked=True)
    bot.write("two", chat=2)
    Job.objects.update(run_at=timezone.now() - timedelta(minutes=3))
    cache.clear()
    bucket = Bucket()
    bucket.down, settings.ENCRYPTION_KEYS = True, ["wrong"]
    settings.S3 = {"bucket_name": "b", "access_key": "k", "secret_key": "s", "endpoint_url": bucket.url}
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "apps.core.s3.Bucket", "OPTIONS": settings.S3}}
    found = doctor()
    for words in (
        "remembot worker replies",
        "jobs --retry",
        "not begun: 1.",
        "Check the S3_",
        "Keys: ENCRYPTION_KEYS",
    ):
        assert words in found

    (recorder := MigrationRecorder(connection)).record_unapplied("cards", "0001_initial")
    try:
        assert "FAIL Migrations: 1 of" in doctor()
    finally:
        recorder.record_applied("cards", "0001_initial")


def test_command_goes_on_past_servers_that_are_down_and_shows_no_password(tmp_path, model, telegram):
    running = Running(tmp_path, model, telegram)
    password = "long-and-secret"
    servers = {"DATABASE_URL": f"postgres://me:{password}@{NOWHERE}/a", "REDIS_URL": f"redis://:{password}@{NOWHERE}"}
    done = running.run("doctor", FREE_BOTS="two", **servers)
    failed = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAIL")]
    assert (done.returncode, failed, done.stderr) == (1, ["Settings:", "Database:", "Redis:"], "")
    assert ("ok   Models: REPLY_MODEL" in done.stdout, password in done.stdout) == (True, False)
    assert "There is no database in" in running.run("doctor").stdout
    assert not (tmp_path / "home").exists()


def test_stopped_beat_and_unreachable_mail_server_are_named(doctor, settings):
    cache.delete("routines")
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", 9
    assert ("Start `remembot beat`" in doctor(Level.WARNING), "EMAIL_URL" in doctor(Level.FAILURE)) == (True, True)


def test_missing_passphrase_is_named(doctor, settings):
    settings.BACKUP_PASSPHRASE = ""
    assert "leaves the keys out.\n     Fix: Set BACKUP_PASSPHRASE" in doctor(Level.WARNING)
    settings.BACKUP_PASSPHRASE = "short"
    assert "under 12 characters" in doctor(Level.FAILURE)


def test_copy_on_standby_says_so_and_is_not_blamed_for_the_originals_webhooks(doctor, settings):
    restored()
    settings.PUBLIC_URL = "https://copy.example.com"
    [warned, fix] = doctor().splitlines()
    assert (warned[:38], "`remembot go_live`" in fix) == ("warn Standby: This is a restored copy ", True)
    assert "will bring here: 1." in doctor(Level.SKIPPED)
