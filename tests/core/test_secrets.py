import pytest
from django.apps import apps
from django_scopes import ScopeError, scopes_disabled

from apps.core.encryption import stored_secrets_are_readable
from apps.core.text import clean_text, estimate_tokens
from tests.support import tables_holding


def test_token_key_and_webhook_secret_are_not_stored_in_clear(bot, owner):
    assert tables_holding("You keep a diary") == ["bots_bot", "bots_promptversion"]
    for secret in (bot.account.token.split(":")[1], bot.account.webhook["secret_token"], owner.key):
        assert tables_holding(secret) == []


def test_token_pasted_into_a_chat_reaches_neither_storage_nor_prompt(bot, model):
    assert bot.ask(f"my token is {bot.account.token}") == "re: my token is [token]"
    assert tables_holding(bot.account.token.split(":")[1]) == []


def test_older_key_still_reads_and_a_wrong_one_is_noticed(bot, settings):
    settings.ENCRYPTION_KEYS = ["newer", *settings.ENCRYPTION_KEYS]
    assert bot.ask("hi") == "re: hi"
    settings.ENCRYPTION_KEYS = ["newer"]
    with scopes_disabled():
        assert not stored_secrets_are_readable()


def test_every_tenant_table_refuses_an_unscoped_query():
    ours = [model for model in apps.get_models() if model.__module__.startswith("apps.")]
    shared = {"User", "Workspace", "Job", "StoredFile", "ListedModel", "Provider", "SitePage", "Mail"}
    shared |= {"StripeEvent", "Meter", "Cancellation", "ClosedTotal", "PollerLease", "Standby", "SignOut", "Submission"}
    for model in ours:
        if model.__name__ not in shared:
            with pytest.raises(ScopeError):
                model.objects.count()


def test_text_is_made_storable():
    assert clean_text("a\x00b\r\n\ud83d 😀") == "ab\n\ufffd 😀"


def test_cyrillic_counts_for_more_tokens():
    assert estimate_tokens("собака" * 100) > 1.9 * estimate_tokens("canine" * 100)
