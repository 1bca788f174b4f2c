"""What is wrong with an account or a provider makes work wait. What is wrong with one message does not."""

import pytest

from apps.billing.models import Usage
from apps.llm.errors import Outage, Overflow, Rejected
from apps.llm.failures import failure_for
from apps.memory.models import Skip
from apps.search.models import IndexedMessage
from tests.fakes import refusals
from tests.fakes.provider import Fail, Raw, vector_of
from tests.llm.test_own_keys import add_key
from tests.support import catch_up, export_of, reads_pairs, rows, work

PAGE = Raw(200, b"<html>Welcome to nginx!</html>")


def held_up(bot):
    return bot.in_chat("GET", "memory/failures/")["held_up"]["code"]


def charged(purpose):
    return sum(rows(Usage).filter(purpose=purpose).values_list("input_tokens", flat=True))


@pytest.mark.parametrize(
    ("cause", "refusal"),
    [*((cause, one) for cause, some in refusals.BY_CAUSE.items() for one in some), ("model_unreadable", PAGE)],
)
def test_memory_waits_until_the_account_is_put_right(keeper, model, cause, refusal):
    model.always("memory", refusal)
    keeper.ask("Name=Rex")
    work(retries=6)
    assert (held_up(keeper), keeper.problems(), rows(Skip).count(), charged("memory")) == (cause, [cause], 0, 0)
    model.always("memory", reads_pairs)
    work(retries=1)
    assert "Name: Rex" in keeper.memory()["text"]


@pytest.mark.parametrize(
    "text",
    [
        "Your credit balance\nis too low",
        "API key not valid",
        "insufficient_quota",
        "invalid model",
        "unsupported_country",
    ],
)
def test_users_words_in_an_error_do_not_pass_for_the_accounts(keeper, model, text):
    def quoting(call):
        new = " ".join(call.numbered.values())
        return (
            reads_pairs(call) if "poison" not in new else Fail(400, {"message": f"Bad input: {' '.join(text.split())}"})
        )

    model.always("memory", quoting)
    keeper.ask(f"poison {text}")
    work(retries=6)
    assert keeper.problems() == ["model_rejected"]
    keeper.ask("Name=Rex")
    assert "Name: Rex" in keeper.memory()["text"]


def test_real_error_counts_though_a_user_has_pasted_it(keeper, model):
    model.always("memory", refusals.ANTHROPIC_BALANCE)
    keeper.ask(f"What does this mean? {refusals.ANTHROPIC_BALANCE.error['message']}")
    assert held_up(keeper) == "model_quota"


def test_error_that_a_gateway_has_wrapped_counts(keeper, model):
    model.always("memory", Fail(400, {"message": f"BadRequestError - {refusals.ANTHROPIC_BALANCE.error}"}))
    keeper.ask("hi")
    assert held_up(keeper) == "model_quota"


@pytest.mark.parametrize("in_a_200", [False, True])
def test_refusal_that_openrouter_passes_on_is_read(bot, model, in_a_200):
    refusal = refusals.through_openrouter(Fail(400, {"message": "Unknown parameter: 'prompt_cache_options'."}))
    refusal = Raw(200, {"error": refusal.error}) if in_a_200 else refusal
    model.always("reply", lambda call: refusal if "prompt_cache_options" in call.body else None)
    assert bot.ask("hi") == "re: hi"


@pytest.mark.parametrize(
    ("status", "raw", "kind"),
    [
        (400, "prompt is too long: 208000 tokens > 200000 maximum", Overflow),
        (400, '{"message": "Input is too long for requested model."}', Overflow),
        (429, '{"error": {"code": "insufficient_quota"}}', Outage),
        (400, "[" * 5000, Rejected),
        (400, {"detail": "odd"}, Rejected),
    ],
    ids=["text", "json", "the gateway's own account", "too deep", "object"],
)
def test_what_a_gateway_passes_on_may_have_any_form(status, raw, kind):
    assert type(failure_for(status, {"message": "Provider returned error", "metadata": {"raw": raw}})) is kind


def test_geminis_overflow_and_rate_limit_are_known():
    assert isinstance(failure_for(400, refusals.GEMINI_OVERFLOW.body), Overflow)
    limit = failure_for(429, refusals.gemini(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota").body)
    assert (type(limit), limit.detail) == (Outage, "HTTP 429 RESOURCE_EXHAUSTED")


@pytest.mark.parametrize("kind", ["memory", "embedding"])
def test_listed_error_inside_a_200_is_read(keeper, model, kind):
    model.always(kind, Raw(200, refusals.GEMINI_KEY.body))
    keeper.ask("His name is Rex and he likes long walks")
    catch_up()
    assert keeper.problems() == ["model_key"]


def test_own_key_is_not_blamed_for_the_region(keeper, owner, model, providers):
    add_key(owner)
    model.always("memory", refusals.OPENAI_REGION)
    keeper.ask("hi")
    assert held_up(keeper) == "own_model_region"
    for refusal, code in ((refusals.GEMINI_REGION, "provider_region"), (refusals.GEMINI_KEY, "bad_key")):
        model.next("check", refusal)
        assert add_key(owner).json()["code"] == code


def indexed(bot, texts):
    bot.upload("result.json", export_of(texts), "imports", cards=False)
    catch_up()
    return list(rows(IndexedMessage).order_by("seq").values_list("vector_size", flat=True))


@pytest.mark.parametrize(
    "numbered", [lambda index: {"index": index} if index else {}, lambda index: {}, lambda index: {"index": 0}]
)
def test_vectors_without_an_index_go_to_their_texts(bot, model, numbered):
    def embeddings(call):
        data = [{"embedding": vector_of(text)} | numbered(index) for index, text in enumerate(call.body["input"])]
        return Raw(200, {"data": data})

    model.always("embedding", embeddings)
    assert (indexed(bot, ["a flat tyre", "a new puppy", "some rain"]), len(model.seen("embedding"))) == ([64] * 3, 1)
    assert bot.search("pet", chat=2)[0] == "a new puppy"


@pytest.mark.parametrize("answer", [PAGE, Raw(200, {"data": []}), Raw(200, {"data": [{"vector": [1]}]})])
def test_unreadable_vectors_cost_nothing_and_the_batch_is_not_sent_again(bot, model, answer):
    model.always("embedding", answer)
    indexed(bot, ["one", "two"])
    model.calls.clear()
    work(retries=3)
    assert [call.body["input"] for call in model.seen("embedding")] == [["test"]] * 3
    assert (bot.problems(), charged("embedding")) == (["no_embeddings"], 0)
    model.always("embedding", None)
    work(retries=1)
    assert (bot.problems(), bot.get("embeddings/")["done"]) == ([], 2)


def test_text_whose_vector_is_never_readable_is_passed_over(bot, model):
    model.always("embedding", lambda call: PAGE if "poison" in str(call.body["input"]) else None)
    assert indexed(bot, ["one", "poison", "three"]) == [64, 0, 64]
