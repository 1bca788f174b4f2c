import pytest

from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.llm import transport
from apps.llm.client import Request, complete, embed
from apps.llm.errors import OverLimit
from apps.llm.models import Provider
from apps.llm.routes import route_for
from tests.fakes.provider import Fail, Say, vector_of
from tests.support import tables_holding, work

KEY = "sk-of-the-owner-1234"

pytestmark = pytest.mark.usefixtures("providers")


def add_key(owner, provider="full", key=KEY, **more):
    return owner.api("POST", "provider-keys/", {"provider": provider, "key": key, **more})


def where(call):
    return call.path.split("/")[1], call.key, call.body["model"]


def caller(owner, purpose):
    return Caller(owner.member.workspace, None, None, purpose)


def test_own_key_does_the_work_and_skips_the_allowances(bot, owner, stranger, model, settings):
    settings.PLUS_REPLIES_PER_MONTH = settings.PLUS_TOKENS_PER_MONTH = 0
    assert "my limit" in bot.ask("a")
    assert add_key(owner).json()["ending"] == "1234"
    assert bot.ask("b").endswith("b")
    assert {(call.kind, *where(call)) for call in model.calls} == {
        (kind, "full", KEY, "full-usual") for kind in ("check", "reply", "memory")
    }
    assert (owner.billing()["tokens"]["used"], {row["own_key"] for row in owner.call("GET", "usage/")["results"]}) == (
        0,
        {True},
    )
    assert "used up" not in owner.browser().get("/").text
    assert "my limit" in stranger.bot().ask("a")


def test_key_is_encrypted_and_never_shown(bot, owner, model):
    add_key(owner)
    model.always("reply", Fail(400, {"message": f"Bad request from {KEY}"}))
    bot.ask("hi")
    assert (bot.problems(), tables_holding(KEY)) == (["model_rejected"], [])
    assert KEY not in owner.browser().get(owner.address("models")).text + owner.api("GET", "provider-keys/").text


def test_provider_and_model_are_chosen_per_duty(bot, owner, model):
    add_key(owner)
    add_key(owner, "plain", "sk-plain-5678")
    wishes = {"replies": {"provider": "plain", "model": "big"}, "background": None}
    assert owner.call("PATCH", "models/", wishes) == wishes | {"cards": {"provider": "full", "model": "full-usual"}}
    model.calls.clear()
    bot.ask("hi")
    bot.change(model="bots-own")
    bot.ask("hi")
    with owner.scope():
        complete(caller(owner, Purpose.CARDS), Request([{"role": "user", "content": "cards"}]))
    ours = ("chat", "sk-for-the-fake", "thinker")
    assert list(map(where, model.calls)) == [
        *(("plain", "sk-plain-5678", "big"), ours, ("plain", "sk-plain-5678", "bots-own"), ours),
        ("full", KEY, "full-usual"),
    ]
    assert (owner.billing()["replies"]["used"], owner.billing()["tokens"]["used"]) == (0, 36)


@pytest.mark.parametrize(
    ("provider", "expected", "metered"),
    [
        ("full", ("full", KEY, "full-vectors"), 0),
        ("plain", ("embeddings", "sk-for-the-fake", "text-embedding-3-small"), 5),
    ],
)
def test_what_a_provider_lacks_falls_to_the_operators_and_is_metered(owner, model, provider, expected, metered):
    add_key(owner, provider)
    with owner.scope():
        route = route_for(owner.member.workspace_id, Purpose.EMBEDDING)
        assert embed(caller(owner, Purpose.EMBEDDING), route, ["a", "abc"]) == [vector_of("a"), vector_of("abc")]
    assert (where(model.calls[-1]), owner.billing()["tokens"]["used"]) == (expected, metered)


def test_embeddings_stop_with_the_allowance(owner, model, settings):
    settings.PLUS_TOKENS_PER_MONTH = 0
    with owner.scope(), pytest.raises(OverLimit):
        embed(caller(owner, Purpose.EMBEDDING), route_for(owner.member.workspace_id, Purpose.EMBEDDING), ["a"])
    assert model.calls == []


@pytest.mark.parametrize(
    ("failure", "status", "code", "words"),
    [
        (Fail(401), 400, "bad_key", "does not accept this key"),
        (Fail(402), 400, "bad_key", "balance"),
        (Fail(404, {"code": "model_not_found"}), 400, "bad_model", "no model “full-usual”"),
        (Fail(400, {"message": "Not a chat model"}), 400, "bad_model", "Not a chat model"),
        (Fail(503), 503, "provider_unreachable", "did not answer"),
    ],
)
def test_key_that_fails_its_test_is_not_saved_and_the_old_one_stays(owner, model, failure, status, code, words):
    add_key(owner)
    model.always("check", failure)
    response = add_key(owner, key="sk-another-9999")
    assert (response.status_code, response.json()["code"], words in response.json()["detail"]) == (status, code, True)
    assert [key["ending"] for key in owner.call("GET", "provider-keys/")["results"]] == ["1234"]
    page = owner.browser().post(owner.address("models"), {"provider": "full", "key": "sk-another-9999"}).text
    assert (words in page, "sk-another" in page) == (True, False)


def test_reasoning_model_that_says_nothing_in_the_test_is_accepted(owner, model):
    model.always("check", Say("", finish="length"))
    assert (add_key(owner).status_code, len(model.calls)) == (201, 1)


@pytest.mark.parametrize("pasted", [f" {KEY}\n", f"Bearer {KEY}", f'export OPENAI_API_KEY="{KEY}"', f"\u200b{KEY}\xa0"])
def test_key_is_read_as_people_paste_it(owner, model, pasted):
    assert (add_key(owner, key=pasted).status_code, model.calls[0].key) == (201, KEY)


@pytest.mark.parametrize(
    "body",
    [
        {"key": "ключ-ключ-ключ"},
        {"key": "sk-a\r\nX: y"},
        {"key": "sk"},
        {"model": KEY},
        {"provider": "http://127.0.0.1:9"},
    ],
)
def test_what_is_no_key_or_no_listed_provider_is_refused_without_a_call(owner, model, body):
    response = add_key(owner, **body)
    assert (response.status_code, list(response.json()["fields"]), model.calls) == (400, list(body), [])


def test_owner_cannot_supply_an_address(owner, model):
    assert add_key(owner, base_url=f"{model.url}/mine", url=f"{model.url}/mine").status_code == 400
    assert model.calls == []


def test_failing_own_key_never_falls_to_the_operators(bot, owner, model):
    add_key(owner)
    model.always("reply", Fail(401))
    model.always("memory", Fail(402))
    assert "cannot answer" in bot.ask("hi")
    assert ({call.key for call in model.calls}, set(bot.problems())) == ({KEY}, {"own_model_key", "own_model_quota"})
    model.always("memory", None)
    add_key(owner, key="sk-topped-up-4321")
    work()
    assert (model.calls[-1].kind, model.calls[-1].key) == ("memory", "sk-topped-up-4321")


def test_bots_model_that_the_provider_lacks_gives_way_to_the_workspaces(owner, model):
    bot = owner.bot(model="talker")
    add_key(owner)
    model.always("reply", lambda call: Fail(404) if call.body["model"] == "talker" else None)
    assert (bot.ask("hi"), where(model.seen("reply")[-1])) == ("re: hi", ("full", KEY, "full-usual"))


@pytest.mark.parametrize("how", ["removed", "withdrawn"])
def test_work_returns_to_the_operators_key_and_its_limits(owner, model, how):
    key, bot = add_key(owner).json(), owner.bot(model="costly")
    if how == "removed":
        owner.call("DELETE", f"provider-keys/{key['id']}/")
    else:
        Provider.objects.update(offered=False)
    bot.ask("hi")
    assert (where(model.seen("reply")[0])[1:], owner.billing()["replies"]["used"]) == (("sk-for-the-fake", "talker"), 1)


def test_own_key_lifts_neither_a_suspension_nor_the_gate(bot, owner, model):
    add_key(owner)
    owner.set_plan("free")
    bot.ask("hi")
    owner.override(suspended=True)
    assert ("paused" in bot.ask("hi"), add_key(owner).json()["code"]) == (True, "suspended")
    assert [call.kind for call in model.calls] == ["check", "reply"]


def test_duties_form_tests_only_what_changed_and_drops_the_old_providers_model(owner, model):
    add_key(owner)
    assert owner.api("PATCH", "models/", {"cards": {"provider": "plain"}}).json()["code"] == "no_key"
    add_key(owner, "plain")
    model.calls.clear()
    form = {f"{duty}_model": "full-usual" for duty in ("replies", "background", "cards")}
    owner.browser().post(owner.address("models/duties"), form | {"replies": "plain", "background": "full"})
    assert [duty and duty["model"] for duty in owner.call("GET", "models/").values()] == [
        "plain-usual",
        "full-usual",
        None,
    ]
    assert len(model.calls) == 1


def test_operators_organisation_and_headers_do_not_go_with_an_own_key(bot, owner, model, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-operator")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: operator")
    transport._client.cache_clear()
    bot.ask("hi")
    add_key(owner)
    transport._client.cache_clear()
    assert ["operator" in str(call.headers) for call in model.calls] == [True, True, False]


def test_what_one_key_is_refused_changes_no_other_call(bot, owner, stranger, model):
    Provider.objects.filter(slug="full").update(base_url=model.url, model="talker")
    add_key(owner)
    model.next("reply", Fail(400, {"message": "You must be verified to stream"}))
    bot.ask("hi")
    other = stranger.bot()
    model.next("reply", Fail(400, {"message": "maximum context length is 9 tokens (4096 in the completion)"}))
    for _ in range(2):
        other.ask("hi")
    assert {"stream", "max_completion_tokens"} <= model.seen("reply")[-1].body.keys()


def test_model_given_with_a_replacement_key_is_used(owner):
    add_key(owner)
    owner.call("PATCH", "models/", {"cards": None})
    add_key(owner, key="sk-another-9999", model="better")
    assert [duty and duty["model"] for duty in owner.call("GET", "models/").values()] == ["better", "better", None]
