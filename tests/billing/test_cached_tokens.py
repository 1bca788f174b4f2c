from decimal import Decimal

import pytest
from django.core.management import call_command

from apps.billing.metering import MOST_TOKENS
from apps.billing.models import DailyMeter, ListedModel
from apps.llm.exchange import Exchange
from tests.fakes.provider import Say, use, web_answer
from tests.support import rows

COUNTS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens")
PLAIN = {"prompt_tokens": 1000, "completion_tokens": 50}
CACHED = PLAIN | {"total_tokens": 1050, "prompt_tokens_details": {"cached_tokens": 800, "cache_write_tokens": 100}}
ANTHROPICS = {"cache_read_input_tokens": 800, "cache_creation_input_tokens": 100}
REPORTS = {
    "OpenAI": (CACHED, (1000, 800, 100, 50)),
    "OpenAI, reasoning": (CACHED | {"completion_tokens_details": {"reasoning_tokens": 30}}, (1000, 800, 100, 50)),
    "DeepSeek": (PLAIN | {"prompt_cache_hit_tokens": 768, "prompt_cache_miss_tokens": 232}, (1000, 768, 0, 50)),
    "Anthropic": ({"input_tokens": 1000, "output_tokens": 50} | ANTHROPICS, (1900, 800, 100, 50)),
    "a gateway that adds the cache in": (CACHED | ANTHROPICS, (1000, 800, 100, 50)),
    "a gateway that does not": (PLAIN | ANTHROPICS | {"prompt_tokens": 100, "total_tokens": 150}, (1000, 800, 100, 50)),
    "a gateway that adds it to the total": (PLAIN | ANTHROPICS | {"total_tokens": 1950}, (1900, 800, 100, 50)),
    "Gemini": (PLAIN | {"total_tokens": 1450, "prompt_tokens_details": {"cached_tokens": 600}}, (1000, 600, 0, 450)),
    "xAI": (
        PLAIN | {"total_tokens": 1144, "completion_tokens_details": {"reasoning_tokens": 94}},
        (1000, 0, 0, 144),
    ),
    "reasoning, no total": (PLAIN | {"completion_tokens_details": {"reasoning_tokens": 94}}, (1000, 0, 0, 144)),
    "only a total": ({"total_tokens": 1050}, (0, 0, 0, 0)),
    "a total that is too small": (PLAIN | {"total_tokens": 3}, (1000, 0, 0, 50)),
    "more cached than sent": (CACHED | {"prompt_tokens": 500, "total_tokens": 550}, (500, 500, 0, 50)),
    "more written than is left": (CACHED | {"prompt_tokens": 850, "total_tokens": 900}, (850, 800, 50, 50)),
    "negative": (PLAIN | {"completion_tokens": -5, "prompt_cache_hit_tokens": -800}, (1000, 0, 0, 0)),
    "strings": ({"prompt_tokens": "1000", "completion_tokens": "many", "cached_tokens": "800"}, (1000, 800, 0, 0)),
    "other types": (
        PLAIN | {"prompt_tokens_details": [1], "cached_tokens": True, "total_tokens": float("nan")},
        (1000, 0, 0, 50),
    ),
    "no object": ("1000", (0, 0, 0, 0)),
}


@pytest.fixture
def talker(service):
    prices = {"input_price": 100, "cached_price": 10, "cache_write_price": 125, "output_price": 200}
    return ListedModel.objects.create(name="talker", **prices)


@pytest.fixture
def cached(owner, model):
    """A bot on Free, which calls no model but for its replies."""
    owner.set_plan("free")
    model.always("reply", Say("Hello", usage=CACHED))
    return owner.bot()


def billed(owner, path="usage/"):
    return [(*(row[name] for name in COUNTS), row["cost"]) for row in owner.call("GET", path)["results"]]


def counts_after(*usages):
    exchange = Exchange("")
    for usage in usages:
        exchange.take({"usage": usage})
    return tuple(getattr(exchange, name) for name in COUNTS)


@pytest.mark.parametrize(("usage", "counts"), REPORTS.values(), ids=REPORTS)
def test_each_way_of_reporting_is_read(usage, counts):
    assert counts_after(usage) == counts


def test_stream_may_report_the_prompt_first_and_the_answer_last():
    first, last = CACHED | {"completion_tokens": 1, "total_tokens": 1001}, {"prompt_tokens": 0, "completion_tokens": 50}
    assert counts_after(first, None, last) == (1000, 800, 100, 50)


def test_reads_and_writes_cost_their_prices_and_a_read_spares_the_allowance_and_the_share(cached, owner, talker):
    cached.ask("one")
    cached.ask("two")
    assert billed(owner, "usage/calls/") == [(1000, 800, 100, 50, 0.0405)] * 2
    assert billed(owner) == [(2000, 1600, 200, 100, 0.081)]
    assert talker.cost_of(1000, 50, 800, 100) == Decimal("0.0405")
    meter = rows(DailyMeter).get()
    assert (owner.billing()["tokens"]["used"], meter.tokens, meter.held_tokens) == (660, 660, 0)
    page = owner.browser().get(owner.address("usage")).text
    assert page.count(">80% from cache<") == 4  # In all, and by purpose, bot and model.


@pytest.mark.parametrize(
    ("prices", "cost", "used"),
    [
        ({"cached_price": None, "cache_write_price": None}, 0.11, 1050),
        ({"cached_price": 0}, 0.0325, 250),
        ({"cached_price": 200}, 0.1925, 1050),
        ({"input_price": 0, "cached_price": 0}, 0.0225, 1050),
        ({"name": "another"}, None, 1050),
    ],
)
def test_no_price_makes_a_cached_token_count_for_more_than_one(cached, owner, talker, prices, cost, used):
    ListedModel.objects.filter(id=talker.id).update(**prices)
    cached.ask("one")
    assert (billed(owner)[0][-1], owner.billing()["tokens"]["used"]) == (cost, used)


def test_nonsense_in_usage_does_not_cost_the_reply(cached, owner, talker, model):
    huge = dict.fromkeys(("prompt_tokens", "completion_tokens", *ANTHROPICS), 10**30)
    model.next("reply", Say("One", usage={"prompt_tokens": "many"}), Say("Two", usage=huge))
    assert [cached.ask("one"), cached.ask("two")] == ["One", "Two"]
    assert billed(owner, "usage/calls/")[1][:4] == (MOST_TOKENS, MOST_TOKENS, 0, MOST_TOKENS)


def test_operator_is_told_of_missing_cache_prices_and_a_new_model_prices_its_earlier_calls(cached, owner, operator):
    cached.ask("one")
    prices = {"name": "talker", "input_price": 100, "cached_price": 10, "output_price": 200}
    operator.post("/admin/billing/listedmodel/add/", prices)
    assert billed(owner) == billed(owner, "usage/calls/") == [(1000, 800, 100, 50, 0.038)]
    assert "Cached tokens of talker are priced as plain input" in operator.get("/admin/accounts/workspace/").text
    ListedModel.objects.update(cache_write_price=125)
    page = operator.get("/admin/accounts/workspace/").text
    assert ("Cached tokens" in page, "cost $0.038" in page) == (False, True)


def test_web_search_meters_its_cache_too(helper, owner, model):
    usage = {"input_tokens": 900, "output_tokens": 40, "total_tokens": 940}
    usage["input_tokens_details"] = {"cached_tokens": 500, "cache_write_tokens": 300}
    model.next("reply", use("search_web", query="Is it raining?"))
    model.next("web", web_answer("It is.") | {"usage": usage})
    helper.ask("Is it raining?")
    assert (900, 500, 300, 40, None) in billed(owner)


def test_upgrade_keeps_the_usage_and_prices_the_caches_of_known_models(cached, owner, talker):
    cached.ask("one")
    ListedModel.objects.update_or_create(name="gpt-6-luna", defaults={"input_price": 2, "output_price": 4})
    try:
        call_command("migrate", "billing", "0006", verbosity=0)
    finally:
        call_command("migrate", verbosity=0)
    assert billed(owner) == [(1000, 0, 0, 50, 0.0405)]
    prices = ListedModel.objects.values_list("cached_price", "cache_write_price")
    assert [prices.get(name=name) for name in ("gpt-6-luna", "talker")] == [(Decimal("0.2"), 2.5), (None, None)]
