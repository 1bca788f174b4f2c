import gc
import ipaddress
import logging
import os

import pytest
from django.core.cache import cache
from django.core.management import call_command
from django.db import connection, transaction
from django.utils import timezone, translation

from apps.bots.models import Ability
from apps.integrations.outbound import addresses
from apps.llm import dialects, web
from apps.llm.models import Provider as ListedProvider
from apps.schedules import dispatch
from apps.search import question
from apps.telegram import rate_limits
from tests.fakes.provider import Provider
from tests.fakes.stripe import Stripe
from tests.fakes.telegram import Telegram
from tests.fakes.website import Names, Website
from tests.support import CARD, Clock, Owner, reads_pairs

if not os.environ.get("REMEMBOT_IGNORE_DOTENV"):
    pytest.exit("Run the tests with `./dev test`, which gives them servers of their own.", returncode=2)


def pytest_collection_finish():
    """Every full garbage collection would otherwise walk all the imported libraries."""
    gc.freeze()


@pytest.fixture(scope="session")
def fakes():
    return Provider(), Telegram()


@pytest.fixture
def model(fakes, settings):
    fakes[0].reset()
    dialects.learned.clear()
    question.backoff_until.clear()
    web.refuses_store.clear()
    settings.PROVIDER_KIND = "openai"
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY = fakes[0].url, "sk-for-the-fake"
    settings.EMBEDDING_BASE_URL, settings.EMBEDDING_API_KEY = fakes[0].url, "sk-for-the-fake"
    settings.TRANSCRIPTION_BASE_URL, settings.TRANSCRIPTION_API_KEY = fakes[0].url, "sk-for-the-fake"
    settings.WEB_SEARCH_BASE_URL, settings.WEB_SEARCH_API_KEY = f"{fakes[0].url}/web", "sk-for-the-web"
    settings.WEB_SEARCH_MODEL = "searcher"
    settings.REPLY_MODEL, settings.BACKGROUND_MODEL = "talker", "thinker"
    return fakes[0]


@pytest.fixture
def telegram(fakes, settings, monkeypatch):
    fakes[1].reset()
    settings.TELEGRAM_API_URL, settings.PUBLIC_URL = fakes[1].url, "https://bots.example.com"
    for limit in ("PER_CHAT", "PER_GROUP", "PER_BOT", "SCHEDULED_PER_BOT"):  # Tests write faster than people do.
        monkeypatch.setattr(rate_limits, limit, rate_limits.Limit(1000, 1))
    return fakes[1]


@pytest.fixture(scope="session")
def fake_stripe():
    return Stripe()


@pytest.fixture
def stripe(fake_stripe, settings):
    fake_stripe.reset()
    for name, value in fake_stripe.settings.items():
        setattr(settings, name, value)
    return fake_stripe


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """No test looks an owner's address up for real, or connects to one outside this machine."""
    monkeypatch.setattr(addresses, "look_up", (names := Names()).look_up)
    monkeypatch.setattr(addresses, "is_public", lambda _: False)
    return names


@pytest.fixture
def website(settings):
    """An owner's own server, which the operator has allowed bots to reach."""
    settings.OUTBOUND_ALLOWED_NETWORKS = [ipaddress.ip_network("127.0.0.1/32")]
    yield (website := Website())
    website.close()


@pytest.fixture
def transactional_db(django_db_setup, django_db_blocker):
    """In place of pytest-django's, whose TRUNCATE and new permissions take longer than most tests."""
    with django_db_blocker.unblock():
        yield
        with transaction.atomic(), connection.cursor() as cursor:
            tables = set(connection.introspection.django_table_names()) - {"auth_permission", "django_content_type"}
            cursor.execute("".join(f"DELETE FROM {table};" for table in tables))
        connection.close()


@pytest.fixture
def service(transactional_db, model, telegram, settings, caplog, request, tmp_path):
    """Real commits, because jobs refuse to call out from inside a transaction. A crash fails the test."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    settings.WHITENOISE_AUTOREFRESH = True  # Or each new client would list every static file.
    settings.CHAT_MESSAGES_PER_MINUTE = 10_000  # Tests write faster than people do.
    settings.MEDIA_ROOT = tmp_path / "files"
    ListedProvider.objects.all().delete()  # The presets have real addresses, which no test may reach.
    cache.clear()
    cache.set("worker:replies", True, timeout=None)  # The tests are the workers.
    yield
    translation.deactivate()  # A request leaves its language active in the thread.
    if not request.node.get_closest_marker("crashes"):
        assert [record.getMessage() for record in caplog.get_records("call") if record.levelno >= logging.ERROR] == []


@pytest.fixture
def stranger(service, telegram):
    return Owner("stranger@example.com", "plus", telegram)


@pytest.fixture
def owner(stranger, telegram):
    return Owner("owner@example.com", "plus", telegram)


@pytest.fixture
def bot(owner):
    return owner.bot(memory_prompt=CARD)


@pytest.fixture
def keeper(bot, model):
    """A bot that remembers "Name=Rex" as its field Name."""
    model.always("memory", reads_pairs)
    return bot


@pytest.fixture
def helper(owner):
    """A bot with every tool."""
    return owner.bot(memory_prompt=CARD, tools=Ability.values)


@pytest.fixture
def clock(monkeypatch):
    """Moves the time that Python sees. Jobs go by the database's, which stays."""
    dispatch.texts.started.clear()
    dispatch.prompts.started.clear()
    monkeypatch.setattr(timezone, "now", clock := Clock())
    return clock


@pytest.fixture
def buyer(stranger, telegram, stripe):
    """An owner whose plan Stripe alone decides."""
    return Owner("buyer@example.com", None, telegram)


@pytest.fixture
def operator(service, telegram):
    """The browser of whoever runs the service."""
    account = Owner("operator@example.com", None, telegram)
    call_command("make_operator", "operator@example.com")
    return account.browser()


@pytest.fixture
def providers(service, model):
    """Two listed providers, told apart by their paths on the fake. The second has no embeddings."""
    for slug, embeds in (("full", "full-vectors"), ("plain", "")):
        values = {"name": slug.title(), "model": f"{slug}-usual", "embedding_model": embeds}
        ListedProvider.objects.create(slug=slug, base_url=f"{model.url}/{slug}", **values)
