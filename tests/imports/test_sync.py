import re
import socket
import threading
from functools import partial

import pytest
from telethon import errors, functions, types

from apps.imports.models import Account, Dialog, SignOut
from apps.imports.sync import client, job
from config import proxies
from tests.cards.reading import said_on
from tests.fakes.account import CODE, START, Network, supergroup, user
from tests.fakes.cards import reads_marks
from tests.fakes.telegram import DIRECT
from tests.imports.files import load, page_of, stored
from tests.imports.test_rich_messages import WORDS, telethon_blocks
from tests.ops.copies import go_live, restored
from tests.support import PASSWORD, export_of, routine, rows, tables_holding, with_password, work

ANNA, OLEG, CLUB = user(2, "Anna", last_name="Li", username="anna_li"), user(3, "Oleg"), supergroup(9, "Club")
CLUB_ID, SECRET = -1000000000009, "dd" + "0" * 30


@pytest.fixture
def network(monkeypatch, settings):
    network = Network()
    settings.TELEGRAM_API_ID, settings.TELEGRAM_API_HASH = 1, "hash"
    monkeypatch.setattr(client, "TelegramClient", network.client_class())
    monkeypatch.setattr(job, "SECONDS_BETWEEN_PAGES", 0)
    network.say(ANNA, "old news", ANNA)
    network.say(OLEG, "Zanzibar", OLEG)
    network.say(CLUB, "welcome", OLEG)
    return network


def step(bot, **given):
    return bot.owner.api("POST", f"bots/{bot.id}/sync/", given).json()


def sign_in(bot):
    step(bot, phone="+44 (7700) 900-123")
    assert step(bot, code=CODE)["state"] == "active"
    work()


@pytest.fixture
def synced(bot, network):
    sign_in(bot)
    bot.owner.call("POST", f"bots/{bot.id}/sync/chats/", {"add": [2, CLUB_ID]})
    work()
    return bot


@pytest.fixture
def night(clock):
    def passes():
        clock.forward(days=1)
        routine("imports.sync.job.start_nightly")
        work()

    return passes


def test_sync_is_off_until_the_operator_turns_it_on(bot, owner):
    assert (bot.get("sync/")["available"], step(bot, phone="+447700900123")["code"]) == (False, "sync_off")
    assert "TELEGRAM_API_ID" in owner.browser().get(f"/bots/{bot.id}/sync/").text


def test_signing_in_with_a_code_and_a_password_from_the_admin(bot, owner, network):
    network.password, network.wrong_passwords = True, 1
    post = partial(owner.browser().post, f"/bots/{bot.id}/sync/", follow=True)
    assert "knows no account" in post({"phone": "0123456789"}).text
    assert "sent you a code" in post({"phone": "+447700900123"}).text
    assert "not the code" in post({"code": "11111"}).text
    assert "has a two-step password" in post({"code": "12 345"}).text
    assert "not the account&#x27;s two-step password" in post({"password": "wrong"}).text
    assert "Fetching from Telegram" in post({"password": "correct horse"}).text
    work()
    assert [one["title"] for one in bot.listed("sync/chats")] == ["Anna Li", "Oleg", "Club"]
    secrets = (rows(Account).get().session[:40], "7700900123", "correct horse")
    assert ([tables_holding(secret) for secret in secrets], network.asked(functions.messages.GetHistoryRequest)) == (
        [[]] * 3,
        [],
    )


def test_each_night_fetches_only_what_is_new_in_the_chosen_chats(synced, network, night, model):
    model.always("cards", reads_marks)
    network.say(ANNA, "I > keeps bees", ANNA)
    network.say(ANNA, "mine", reply_to=types.MessageReplyHeader(reply_to_msg_id=2))
    network.say(ANNA, "", ANNA, action=types.MessageActionScreenshotTaken())
    network.say(ANNA, "", ANNA, media=types.MessageMediaGeo(types.GeoPoint(1, 1, 1)))
    network.say(OLEG, "not chosen", OLEG)
    for number in range(150):
        network.say(CLUB, f"@anna_li > owns item {number}" if number == 149 else "ok", OLEG)
    night()
    assert [(one["external_id"], one["user_id"], one["text"], one["attachment"]) for one in synced.messages(2)] == [
        ("2", "2", "I > keeps bees", ""),
        ("3", "1", "mine", ""),
        ("5", "2", "1, 1", "location"),
    ]
    assert said_on(synced, "Anna Li") == {"keeps bees": [("Anna Li", "2")], "owns item 149": [("Club", "151")]}
    assert [(one["kind"], one["messages"], one["chats"]) for one in synced.listed("imports")] == [("sync", 153, 2)]
    assert (tables_holding("Zanzibar"), tables_holding("not chosen"), synced.account.sent) == ([], [], [])

    network.requests.clear()
    night()
    assert (network.asked(functions.messages.GetHistoryRequest), len(synced.listed("card-runs"))) == ([], 1)


def test_rich_message_keeps_every_part_and_a_partial_one_is_completed(synced, network, night):
    for shown in (None, 1, 1):
        network.say_rich(CLUB, telethon_blocks(), OLEG, shown=shown)
    del network.whole[CLUB_ID, 4]
    night()
    assert stored(synced)["Club"] == [WORDS, WORDS, "Plan\n…"]
    assert [request.id for request in network.asked(functions.messages.GetRichMessageRequest)] == [3, 4]


def test_partial_rich_message_waits_while_telegram_is_down(synced, network, night):
    network.say_rich(CLUB, telethon_blocks(), OLEG, shown=1)
    network.failures.extend([None, lambda _: ConnectionError()])
    night()
    work(retries=1)
    assert stored(synced)["Club"] == [WORDS]


def test_channels_direct_messages_keep_their_senders_and_reach_no_subscriber(bot, owner, network, model):
    inbox = types.Channel(-DIRECT - 10**12, "News", types.ChatPhotoEmpty(), START, monoforum=True, access_hash=1)
    for subscriber, text in ((ANNA, "I > keeps bees"), (OLEG, "I > owes money")):
        network.say(inbox, text, subscriber, saved_peer_id=types.PeerUser(subscriber.id))
    model.always("cards", reads_marks)
    bot.change(tools=["cards"])
    sign_in(bot)
    owner.call("POST", f"bots/{bot.id}/sync/chats/", {"add": [DIRECT], "earlier": True})
    work()
    assert [one["user_id"] for one in bot.messages(inbox.id)] == ["2", "3"]
    bot.ask("What about Oleg and Anna?", chat=DIRECT, user=2)
    assert not re.search("bees|money", model.seen("reply")[-1].text)


@pytest.mark.parametrize("exported", [export_of, partial(page_of, title="Anna Li")], ids=["json", "html"])
def test_an_export_and_the_earlier_history_fill_one_chat(bot, owner, network, exported):
    load(bot, exported(["old news", "from the export"]))
    for text in ("from the export", "new"):
        network.say(ANNA, text)
    sign_in(bot)
    owner.call("POST", f"bots/{bot.id}/sync/chats/", {"add": [2], "earlier": True})
    work()
    assert list(stored(bot).values()) == [["old news", "from the export", "new"]]
    assert [bool(one["confirmed_at"]) for one in bot.listed("sync/chats")] == [True, False, False]


def test_a_flood_wait_is_obeyed_and_nothing_is_fetched_twice(synced, owner, network, night, clock, mailoutbox):
    for number in range(150):
        network.say(CLUB, str(number), OLEG)
    network.failures += [None, partial(errors.FloodWaitError, capture=900)]
    night()
    asked = len(network.requests)
    owner.call("POST", f"bots/{synced.id}/sync/now/")
    work(retries=1)
    assert (len(network.requests), bool(synced.get("sync/")["not_before"])) == (asked, True)
    clock.forward(seconds=901)
    work(retries=1)
    assert (synced.listed("imports")[0]["messages"], synced.get("sync/")["not_before"], mailoutbox) == (150, None, [])


@pytest.mark.parametrize(
    "error", [errors.SessionRevokedError, errors.AuthKeyDuplicatedError, errors.UserDeactivatedError, None]
)
def test_a_dead_session_asks_the_owner_to_sign_in_again(synced, network, night, mailoutbox, error):
    network.say(ANNA, "while it was dead", ANNA)
    network.failures.append(error) if error else network.keys.clear()
    night()
    connections = len(network.routes)
    night()
    assert (synced.get("sync/")["state"], synced.problems(), len(network.routes)) == (
        "dead",
        ["sync_dead"],
        connections,
    )
    assert [(mail.to, "Sign in again" in mail.body) for mail in mailoutbox] == [(["owner@example.com"], True)]
    sign_in(synced)
    assert (stored(synced), synced.problems()) == ({"Anna Li": ["while it was dead"]}, [])


def test_any_other_failed_night_is_reported_and_keeps_the_session(synced, network, night, mailoutbox):
    network.say(ANNA, "one", ANNA)
    network.failures += [errors.RpcCallFailError] * 4
    night()
    assert mailoutbox == []
    work(retries=3)
    assert (synced.get("sync/")["state"], synced.problems(), len(mailoutbox)) == ("active", ["sync_unreachable"], 1)

    network.say(CLUB, "two", OLEG)
    network.refusals[2] = errors.PeerIdInvalidError
    night()
    assert (stored(synced)["Club"], "no longer be read: Anna Li" in mailoutbox[1].body) == (["two"], True)
    network.refusals.clear()
    night()
    assert (stored(synced)["Anna Li"], synced.problems(), len(mailoutbox)) == (["one"], [], 2)


def test_proxies_fail_over_and_the_one_that_works_is_kept(bot, network, night, settings):
    written = [
        "socks5://u:p@127.0.0.1:1",
        f"tg://proxy?server=127.0.0.1&port=2&secret={SECRET}",
        "socks4://127.0.0.1:3",
    ]
    settings.TELEGRAM_PROXIES, network.broken_routes = [*map(proxies.parse, written)], {1}
    sign_in(bot)
    assert network.routes == [("socks5", "127.0.0.1", 1), *[("127.0.0.1", 2, f"dd{SECRET}")] * 3]
    network.broken_routes = {2}
    night()
    assert (network.routes[-1], bot.get("sync/")["error"]) == (("socks4", "127.0.0.1", 3), "")


def test_telethons_own_connection_goes_through_each_proxy_in_turn(bot, settings):
    """Each proxy hangs up, so nothing leaves this machine."""
    greetings = []

    def hang_up(server):
        for _ in range(2):
            with server.accept()[0] as caller:
                greetings.append(caller.recv(100))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=hang_up, args=[server], daemon=True).start()
        port = server.getsockname()[1]
        written = [f"socks5://127.0.0.1:{port}", f"https://t.me/proxy?server=127.0.0.1&port={port}&secret=dd{SECRET}"]
        settings.TELEGRAM_API_ID, settings.TELEGRAM_API_HASH, settings.TELEGRAM_PROXIES = (
            1,
            "hash",
            [*map(proxies.parse, written)],
        )
        assert step(bot, phone="+447700900123")["code"] == "sync_unreachable"
    assert (greetings[0][0], len(greetings[1])) == (5, 64)


@pytest.mark.parametrize(
    "written",
    [
        "127.0.0.1:1",
        "socks5://host",
        "socks5://h:99999",
        "tg://proxy?server=h&port=1&secret=ab",
        f"tg://proxy?server=h&port=1&secret=ee{SECRET}00",
    ],
)
def test_a_proxy_that_cannot_work_is_refused(written):
    with pytest.raises(ValueError, match=r"write it|secret|range"):
        proxies.parse(written)


def test_the_account_is_its_members_own(synced, owner, network):
    other, editor = owner.colleague("owner", "second@example.com"), owner.colleague("editor")
    assert [one["title"] for one in other.call("GET", f"bots/{synced.id}/sync/chats/")["results"]] == [
        "Anna Li",
        "Club",
    ]
    assert "Oleg" not in other.browser().get(f"/bots/{synced.id}/sync/").text
    assert [one.api("POST", f"bots/{synced.id}/sync/chats/", {"add": [3]}).status_code for one in (other, editor)] == [
        403,
        403,
    ]
    owner.browser().post(f"/bots/{synced.id}/sync/chats/", {"chats": [3]})  # Without consent.
    assert [one["synced"] for one in synced.listed("sync/chats")] == [True, False, True]
    other.call("DELETE", f"bots/{synced.id}/sync/")
    work()
    assert (network.keys, synced.get("sync/")["state"], tables_holding("Oleg")) == ({}, "none", [])


@pytest.mark.parametrize("what", ["chats", "imports"])
def test_what_is_deleted_is_no_longer_synced(synced, owner, network, night, what):
    network.say(ANNA, "one", ANNA)
    night()
    owner.call("DELETE", f"{what}/{synced.listed(what)[0]['id']}/")
    network.say(ANNA, "two", ANNA)
    night()
    assert (synced.chats(), synced.listed("sync/chats")[0]["synced"], synced.problems()) == ([], False, [])


def test_nothing_from_before_the_consent_is_stored(bot, owner, network):
    sign_in(bot)
    network.say(ANNA, "before", ANNA, date=START)
    owner.call("POST", f"bots/{bot.id}/sync/chats/", {"add": [2]})
    network.say(ANNA, "", ANNA, media=types.MessageMediaContact("7900", "Oleg", "", "", 0))
    work()
    assert stored(bot) == {"Anna Li": ["Oleg, 7900"]}


def test_a_group_is_followed_into_its_supergroup_among_many_chats(bot, owner, network, night):
    for number in range(100, 250):
        network.say(user(number, "Somebody"), "hi")
    network.say(family := types.Chat(7, "Family", types.ChatPhotoEmpty(), 3, START, 1), "old", ANNA)
    sign_in(bot)
    owner.call("POST", f"bots/{bot.id}/sync/chats/", {"add": [-7]})
    network.say(family, "last", ANNA)
    family.migrated_to = types.InputChannel(8, 56)
    network.say(supergroup(8, "Family 2"), "first", ANNA)
    night()
    night()
    synced = rows(Dialog).filter(chosen=True).values_list("title", flat=True)
    assert (stored(bot), list(synced), rows(Dialog).count()) == (
        {"Family": ["last"], "Family 2": ["first"]},
        ["Family 2"],
        154,
    )


def test_a_wait_that_costs_the_night_is_reported_once(synced, network, night, clock, mailoutbox):
    network.say(ANNA, "one", ANNA)
    network.refusals[2] = partial(errors.FloodWaitError, capture=job.LONG_WAIT)
    night()
    night()
    assert (synced.problems(), len(mailoutbox)) == (["sync_flood"], 1)


def test_sync_does_not_restart_cards_that_were_stopped(synced, owner, network, night, model):
    owner.call("POST", f"bots/{synced.id}/card-runs/", {})
    owner.call("DELETE", f"bots/{synced.id}/card-runs/")
    network.say(ANNA, "I keep bees", ANNA)
    night()
    assert (stored(synced), model.seen("cards")) == ({"Anna Li": ["I keep bees"]}, [])


def test_an_answer_that_is_no_code_is_explained(bot, network):
    network.sent_code = types.auth.SentCode(types.auth.SentCodeTypeSetUpEmailRequired(), "hash")
    assert step(bot, phone="\u202a+44 7700\u2011900123\u202c")["code"] == "sync_no_code"
    network.sent_code = types.auth.SentCodePaymentRequired("", "hash", "", "", 0, "", 0)
    assert step(bot, phone="+447700900123")["code"] == "sync_no_code"


@pytest.mark.parametrize("gone", ["bot", "member", "account"])
def test_session_is_ended_at_telegram_when_its_bot_or_member_goes(synced, owner, network, gone):
    assert network.keys
    if gone == "bot":
        owner.call("DELETE", f"bots/{synced.id}/")
    elif gone == "member":
        owner.colleague("owner", "second@example.com").call("DELETE", f"members/{owner.member.id}/")
    else:
        with_password(owner).call("POST", "account/delete/", {"password": PASSWORD})
    work(retries=1)
    assert (network.keys, rows(Account).count(), SignOut.objects.count()) == ({}, 0, 0)


def test_demoted_member_can_still_sign_their_own_account_out(synced, owner, network):
    owner.colleague("owner", "second@example.com").call("PATCH", f"members/{owner.member.id}/", {"role": "viewer"})
    sign_out = f"/bots/{synced.id}/sync/sign-out/"
    assert sign_out in owner.browser().get(f"/bots/{synced.id}/sync/").text
    owner.browser().post(sign_out)
    work()
    assert network.keys == {}


def test_sign_out_outlasts_an_outage(synced, owner, network, settings):
    usual, network.broken_routes = settings.TELEGRAM_PROXIES, {1}
    settings.TELEGRAM_PROXIES = [proxies.Proxy("socks5", "127.0.0.1", 1)]
    owner.call("DELETE", f"bots/{synced.id}/sync/")
    work(retries=3)
    assert (len(network.keys), synced.get("sync/")["state"]) == (1, "none")
    settings.TELEGRAM_PROXIES = usual
    work(retries=1)
    assert (network.keys, SignOut.objects.count()) == ({}, 0)


def test_copy_on_standby_never_uses_the_originals_session(synced, owner, network, night):
    restored()
    network.say(ANNA, "Zanzibar", ANNA)
    network.routes.clear()
    night()
    assert owner.api("POST", f"bots/{synced.id}/sync/now/").json()["code"] == "standby"
    assert (network.routes, synced.problems()) == ([], [])
    go_live()
    assert tables_holding("Zanzibar") == ["chats_message"]

    restored()
    owner.call("DELETE", f"bots/{synced.id}/")
    work(retries=2)
    assert network.keys
    go_live()
    assert network.keys == {}
