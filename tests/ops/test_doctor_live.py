"""`doctor --live`, against the fakes."""

import io
import logging
from contextlib import suppress

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from apps.billing.models import ListedModel
from apps.core.text import estimate_tokens
from apps.ops.doctor.live import checks, model_calls
from apps.ops.doctor.live.sample import CODE, FOOD, NAME
from config.outgoing import Proxies
from tests.fakes.provider import Fail, Say, use
from tests.fakes.proxy import Proxy
from tests.fakes.stripe import LIVE_KEY
from tests.fakes.telegram import HANG_UP, Refuse
from tests.ops.copies import restored
from tests.support import sets


def able_model(model, *, hits_from=2):
    """It answers from its prompt, and its cache has a long prompt from request `hits_from` on."""

    def answer(call):
        if call.tools:
            return call.results[0] if call.results else use("find_notes", query="gate code")
        if (size := estimate_tokens(call.text)) < 4096:
            return f"It is {NAME}." if NAME in call.text else "I do not know."
        seen = sum(one.messages[0] == call.messages[0] for one in model.seen("reply"))
        cached = {"cached_tokens": size - 20 if seen >= hits_from else 0}
        return Say("Half an hour.", usage={"prompt_tokens": size, "prompt_tokens_details": cached})

    model.always("reply", answer)
    model.always("memory", sets("Food", FOOD, quote=f"eats only {FOOD}"))


@pytest.fixture
def live(bot, model, stripe, monkeypatch):
    """Runs the command, and gives what it printed."""
    monkeypatch.setattr(model_calls, "CACHE_SECONDS", 0)
    able_model(model)
    for name in ("talker", "thinker"):
        ListedModel.objects.create(name=name, input_price=1, cached_price=0.1, output_price=2)

    def run(*arguments, typed=None):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        arguments = arguments or ("--bot", bot.mention, "--chat", "-5")
        run.output = io.StringIO()
        with suppress(SystemExit):
            call_command("doctor", "--live", *arguments, *["--yes"] * (typed is None), stdout=run.output)
        return run.output.getvalue()

    yield run
    logging.disable(logging.NOTSET)


def levels(output):
    words = (line.split()[:2] for line in output.splitlines() if line.startswith(("ok", "skip", "warn", "FAIL")))
    return {area.rstrip(":"): level for level, area in words}


def troubles(output):
    return {area: level for area, level in levels(output).items() if level != "ok"}


def stored():
    return {model: model._base_manager.count() for model in apps.get_models()}


def test_all_is_tried_as_announced_and_nothing_is_left_behind(live, bot, model, stripe):
    before = stored()
    output = live(typed="y\n")
    assert levels(output) == dict.fromkeys(("Reply", "Memory", "Tools", "Cache", "Spent", "Telegram", "Checkout"), "ok")
    announced = " ".join(output.partition("ok ")[0].split())
    for words in ("up to 7 calls to talker and thinker", "costs about $0.0", f"chat -5, as {bot.mention}", "test mode"):
        assert words in announced
    assert (stored(), len(bot.account.texts(-5)), CODE in model.seen("reply")[2].results[0]) == (before, 1, True)
    assert model.seen("memory")[0].body["response_format"]["json_schema"]["strict"]
    assert all(call.body["stream"] for call in model.seen("reply"))
    assert [one["status"] for one in stripe.every("checkout.session")] == ["expired"]
    assert [one["deleted"] for one in stripe.every("customer")] == [True]


@pytest.mark.parametrize("typed", ["n\n", "\n", ""])
def test_nothing_is_spent_or_sent_without_a_yes(live, bot, model, stripe, typed):
    bot.account.calls.clear()
    with pytest.raises(CommandError, match="add --yes"):
        live(typed=typed)
    assert ("This will:" in live.output.getvalue(), model.calls, bot.account.calls, stripe.calls) == (True, [], [], [])


def test_message_needs_both_a_connected_bot_and_a_chat(live, model):
    for arguments, words in ((["--chat", "5"], "go together"), (["--chat", "5", "--bot", "x"], "No connected bot")):
        with pytest.raises(CommandError, match=words):
            live(*arguments)
    with pytest.raises(CommandError, match="go with --live"):
        call_command("doctor", "--yes")
    assert model.calls == []
    assert troubles(live("--yes")) == {"Telegram": "skip"}


@pytest.mark.parametrize("key", [LIVE_KEY, "rk_live_a_test_key", "unheard-of"])
def test_stripe_is_called_only_with_a_test_key(live, stripe, settings, key):
    settings.STRIPE_SECRET_KEY = key
    assert (troubles(live()), stripe.calls) == ({"Checkout": "skip"}, [])


def test_copy_on_standby_sends_nothing(live, bot, stripe):
    restored()
    assert (troubles(live()), bot.account.sent, stripe.calls) == ({"Telegram": "skip", "Checkout": "skip"}, [], [])


def test_refused_key_is_named_and_the_other_services_are_still_tried(live, model, settings):
    for kind in ("reply", "memory"):
        model.always(kind, Fail(401))
    output = live()
    assert troubles(output) == {"Reply": "FAIL", "Memory": "FAIL", "Tools": "skip", "Cache": "skip"}
    assert ("Fix: Set OPENAI_API_KEY" in output, "Failures: 2." in output) == (True, True)
    settings.OPENAI_BASE_URL = settings.OPENAI_API_KEY = ""
    assert troubles(live()) == {"Models": "FAIL"}


@pytest.mark.parametrize(
    ("kind", "steps", "found", "words"),
    [
        ("reply", ["No idea."], {"Reply": "FAIL"}, "keeps every system message"),
        ("memory", ["Sure!"], {"Memory": "FAIL"}, "Set BACKGROUND_MODEL to a stronger model, best one"),
        ("memory", [sets("Food", FOOD, 9)], {"Memory": "FAIL"}, "fails validation"),
        ("memory", [{"set": []}], {"Memory": "FAIL"}, "does not record it"),
        ("memory", [Fail(404)], {"Memory": "FAIL"}, "talker stands in"),
        ("reply", [NAME, "I will."], {"Tools": "FAIL"}, "but does not."),
        ("reply", [NAME, use("find_notes", q="gate")], {"Tools": "FAIL"}, "not valid"),
        ("reply", [NAME, Fail(400, {"message": "It does not support tools"})], {"Tools": "FAIL"}, "a model with tools"),
        ("reply", [NAME, use("find_notes"), Fail(400, {"message": "No signature"})], {"Tools": "FAIL"}, "No signature"),
        ("reply", [NAME, use("find_notes"), "Done."], {"Tools": "warn"}, "does not answer with it"),
    ],
)
def test_model_that_cannot_do_its_part_is_named_with_a_fix(live, model, kind, steps, found, words):
    model.next(kind, *steps)
    output = live()
    assert (troubles(output), words in output, output.count("Fix: ")) == (found, True, 1)


def test_cache_gets_a_third_request_and_no_more(live, model):
    for hits_from, found in ((3, {}), (4, {"Cache": "warn"})):
        model.reset()
        able_model(model, hits_from=hits_from)
        assert (troubles(live()), len(model.seen("reply"))) == (found, 6)


def test_no_tokens_go_to_the_cache_of_an_endpoint_that_has_none(live, model, settings):
    settings.PROVIDER_KIND = "anthropic"
    output = live()
    assert (troubles(output), len(model.seen("reply")), "up to 4 calls" in output) == ({"Cache": "warn"}, 3, True)


def test_missing_prices_are_named(live):
    ListedModel.objects.update(cached_price=None)
    assert "Fix: Give talker its cache prices" in live()
    ListedModel.objects.filter(name="thinker").delete()
    assert " ".join(live().split()).count("no price is listed for thinker") == 2


def test_local_model_of_a_running_service_is_the_one_that_is_tried(live, model, settings, monkeypatch):
    settings.MODEL_TIMEOUT = 120
    local = {"REPLY_MODEL": "small", "BACKGROUND_MODEL": "small", "MODEL_TIMEOUT": "600"}
    monkeypatch.setattr(checks, "local_model_settings", lambda home: local)
    assert (troubles(live()), {call.body["model"] for call in model.calls}) == ({"Spent": "warn"}, {"small"})


def test_local_model_is_not_asked_through_the_proxy(live, model, settings, monkeypatch):
    monkeypatch.setattr(checks, "local_model_settings", lambda home: {"OPENAI_BASE_URL": model.url})
    with Proxy() as proxy:
        settings.PROXIES = Proxies(*[proxy.url("socks5h")] * 2)
        assert (troubles(live()), proxy.carried(model.url), bool(proxy.asked)) == ({}, False, True)
        proxy.shutdown()


def test_each_failure_to_send_has_its_fix(live, bot):
    for steps, fix in (
        ([Refuse(400, "Bad Request: chat not found")] * 2, "Telegram says: Chat not found\n     Fix: Open @"),
        ([Refuse(403, "Forbidden: bot was blocked by the user")], "press Start"),
        ([Refuse(401, "Unauthorized")], "@BotFather"),
        ([Refuse(400, "upgraded", {"migrate_to_chat_id": -1005})], "--chat -1005"),
        ([Refuse(429, "Too Many Requests", {"retry_after": 7})], "in 7 seconds"),
        ([HANG_UP], "Look in the chat"),
        ([Refuse(502, "Bad Gateway")], "Check the network"),
    ):
        bot.account.script["sendMessage"].extend(steps)
        output = live()
        assert (troubles(output), fix in output, bot.account.token in output) == ({"Telegram": "FAIL"}, True, False)


def test_each_refusal_of_checkout_has_its_fix_and_leaves_no_customer(live, stripe, settings):
    settings.STRIPE_MANAGED_PAYMENTS = True
    assert "give the product a tax code" in live()
    stripe.has_managed_payments = False
    assert "Turn on Managed Payments" in live()
    settings.STRIPE_PLUS_PRICE_ID = "price_gone"
    assert "Fix: Set STRIPE_PLUS_PRICE_ID" in live()
    assert [one["deleted"] for one in stripe.every("customer")] == [True] * 3
    settings.STRIPE_SECRET_KEY = "sk_test_wrong"
    assert "Fix: Set STRIPE_SECRET_KEY" in live()
    stripe.down = True
    assert "Stripe does not answer" in live()


def test_unfamiliar_provider_gets_the_prompt_in_the_form_that_a_worker_would_learn(live, model, settings):
    settings.PROVIDER_KIND, settings.OPENAI_BASE_URL = "", f"{model.url}/unfamiliar"
    output = live()
    assert (troubles(output), "two more calls" in output, len(model.seen("template"))) == ({}, True, 2)
    assert NAME in model.seen("reply")[0].messages[-2]["content"]
