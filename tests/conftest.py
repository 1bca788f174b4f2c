import logging
import os

import pytest
from django.core.cache import cache

from apps.llm import dialects
from apps.telegram import pacing
from tests.fakes.provider import Provider
from tests.fakes.telegram import Telegram
from tests.support import CARD, Owner

if not os.environ.get("REMEMBOT_IGNORE_DOTENV"):
    pytest.exit("Run the tests with `./dev test`, which gives them servers of their own.", returncode=2)


@pytest.fixture(scope="session")
def fakes():
    return Provider(), Telegram()


@pytest.fixture
def model(fakes, settings):
    fakes[0].reset()
    dialects.learned.clear()
    settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY = fakes[0].url, "sk-for-the-fake"
    settings.REPLY_MODEL, settings.BACKGROUND_MODEL = "talker", "thinker"
    return fakes[0]


@pytest.fixture
def telegram(fakes, settings, monkeypatch):
    fakes[1].reset()
    settings.TELEGRAM_API_URL, settings.PUBLIC_URL = fakes[1].url, "https://bots.example.com"
    for limit in ("PER_CHAT", "PER_GROUP", "PER_BOT"):  # Tests write faster than people do.
        monkeypatch.setattr(pacing, limit, pacing.Limit(1000, 1))
    return fakes[1]


@pytest.fixture
def service(transactional_db, model, telegram, settings, caplog, request):
    """Real commits, because jobs refuse to call out from inside a transaction. A crash fails the test."""
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    cache.clear()
    yield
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
