"""The whole stack as separate processes, with things going wrong."""

import os
import re
import socket
import threading
from datetime import UTC, datetime, timedelta

import pytest

from tests.cards.reading import outline
from tests.fakes.cards import reads_marks
from tests.fakes.provider import Provider, Say, use_all
from tests.fakes.telegram import Telegram
from tests.ops.running import Running
from tests.support import export_of, reads_pairs, sets
from tests.waiting import eventually

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def provider():
    return Provider()


@pytest.fixture(scope="module")
def installed(tmp_path_factory, provider):
    running = Running(tmp_path_factory.mktemp("дом with spaces"), provider, Telegram())
    running.start()
    running.key = running.new_key()
    yield running
    running.stop()


@pytest.fixture
def up(installed, provider):
    provider.reset()
    if installed.process.poll() is not None:
        installed.start()
    eventually(installed.healthy, 90)  # The test before may have left it recovering.
    return installed


def answered_once(account, chats):
    eventually(lambda: all(account.texts(chat) for chat in chats), 90)
    return [account.texts(chat) for chat in chats] == [[f"re: m{chat}"] for chat in chats]


def test_first_account_gets_a_bot_that_answers_and_remembers(up, provider):
    account = up.new_bot(up.key)
    provider.next("memory", sets("Name", "Rex"))
    up.write(account, "He is Rex")
    eventually(lambda: up.write(account, "/memory") or "Name: Rex" in account.texts())
    assert account.texts()[0] == "re: He is Rex"
    assert up.http.get("/healthz").text == "ok\n"
    assert up.http.get("/static/dashboard/app.css").status_code == 200
    assert "warning" not in up.log.lower()


def test_second_start_in_the_same_home_is_refused_and_harms_nothing(up):
    assert "already running" in up.run("up", "--port", "0").stderr
    assert up.run("set_plan", "owner@example.com", "plus").returncode == 0


def test_taken_port_and_wrong_settings_are_named_with_their_fix(up, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"--port {port + 1}" in up.run("up", "--port", str(port), REMEMBOT_HOME=str(tmp_path)).stderr
    assert "FREE_BOTS is 'two'" in up.run("up", FREE_BOTS="two", REMEMBOT_HOME=str(tmp_path)).stderr
    assert "is not running" in up.run("create_owner", "a@example.com", REMEMBOT_HOME=str(tmp_path)).stderr


def test_hung_then_dead_redis_loses_nothing(up):
    account = up.new_bot(up.key)
    up.child("redis-server").suspend()
    for chat in (1, 2):
        up.write(account, f"m{chat}", chat)
    up.kill_and_await("redis-server")
    assert answered_once(account, [1, 2])


@pytest.mark.parametrize("name", ["processes web", "bin/postgres"])
def test_child_that_dies_is_started_again(up, name):
    account = up.new_bot(up.key)
    up.kill_and_await(name)
    up.write(account, "m1")
    assert answered_once(account, [1])


def test_power_cut_mid_turn_loses_and_repeats_nothing(up, provider):
    account, power_is_cut = up.new_bot(up.key), threading.Event()
    provider.always("reply", lambda _: power_is_cut.wait(60) and None)
    for chat in range(1, 6):
        up.write(account, f"m{chat}", chat)
    eventually(lambda: len(provider.seen("reply")) == 5)
    up.cut_power()
    power_is_cut.set()
    up.start()
    assert answered_once(account, range(1, 6))


def test_worker_killed_between_a_tools_effect_and_the_reply_repeats_nothing(up, provider):
    account, killed = up.new_bot(up.key, tools=["notes", "reminders"]), threading.Event()
    calls = [("save_note", {"title": "Tea", "text": "Oolong"}), ("set_reminder", {"text": "Tea", "minutes": 600})]
    provider.always("reply", lambda call: killed.wait(60) and "Done." if call.results else use_all(*calls))
    up.write(account, "note it and remind me")
    eventually(lambda: len(provider.seen("reply")) == 2)
    up.kill_and_await("worker replies")
    killed.set()
    eventually(account.texts, 90)
    assert (account.texts(), [len(call.results) for call in provider.seen("reply")]) == (["Done."], [0, 2, 2])
    for route in ("notes", "schedules"):
        assert len(up.call(up.key, "GET", f"bots/{account.bot_id}/{route}/")["results"]) == 1


def test_run_of_cards_whose_worker_is_killed_ends_as_an_unbroken_one_does(up, provider):
    people, killed = ("Иван Петров", "Ivan Petrov", "Olga Smirnova", "#Orion"), threading.Event()
    export = export_of([f"{people[number % 4]} > owns item {number}" for number in range(200)])

    def import_into_a_new_bot():
        up.post_import(up.key, bot_id := up.new_bot(up.key).bot_id, ("result.json", export))
        return f"bots/{bot_id}/"

    def cards_of(bot):
        eventually(
            lambda: [run["status"] for run in up.call(up.key, "GET", f"{bot}card-runs/")["results"]] == ["done"], 120
        )
        cards = up.call(up.key, "GET", f"{bot}cards/")["results"]
        return sorted(outline(up.call(up.key, "GET", f"cards/{card['id']}/")) for card in cards)

    provider.always("cards", reads_marks)
    unbroken, batches = cards_of(import_into_a_new_bot()), [call.numbered for call in provider.seen("cards")]
    assert (len(unbroken), sum(len(statements) for *_, statements in unbroken)) == (3, 200)

    provider.reset()
    provider.always("cards", lambda call: (len(provider.seen("cards")) == 1 or killed.wait(60)) and reads_marks(call))
    bot = import_into_a_new_bot()
    eventually(lambda: len(provider.seen("cards")) == 2, 60)
    up.kill_and_await("worker background")
    killed.set()
    assert cards_of(bot) == unbroken
    assert [call.numbered for call in provider.seen("cards")] == batches[:2] + batches[1:]


def test_reminder_that_falls_due_during_a_power_cut_comes_once(up):
    account = up.new_bot(up.key)
    up.write(account, "m1")
    (chat,) = up.call(up.key, "GET", f"bots/{account.bot_id}/chats/")["results"]
    assert answered_once(account, [1])
    reminder = {"chat_id": chat["id"], "text": "Ping", "at": (datetime.now(UTC) + timedelta(seconds=3)).isoformat()}
    up.call(up.key, "POST", f"bots/{account.bot_id}/schedules/", reminder)
    up.cut_power()
    up.start()
    eventually(lambda: "Ping" in account.texts(), 90)
    up.write(account, "m2")
    eventually(lambda: "re: m2" in account.texts(), 90)
    assert account.texts().count("Ping") == 1


def test_sigterm_finishes_the_running_turn_and_leaves_no_process(up, provider):
    account = up.new_bot(up.key)
    provider.next("reply", Say("slowly", seconds=3))
    up.write(account, "hi")
    eventually(lambda: provider.seen("reply"))
    assert up.stop() == []
    assert (up.process.returncode, account.texts()) == (0, ["slowly"])
    assert "cannot read the stored tokens and keys" in up.run("up", "--port", str(up.port), ENCRYPTION_KEYS="x").stderr


def test_backup_restores_into_an_empty_home_where_the_chat_goes_on(up, provider, tmp_path):
    account, file = up.new_bot(up.key), tmp_path / "remembot.zip"
    provider.always("memory", reads_pairs)  # Not a single step: an earlier test's update may still be due.
    up.write(account, "Name=Rex")
    (chat,) = up.call(up.key, "GET", f"bots/{account.bot_id}/chats/")["results"]
    eventually(lambda: "Name: Rex" in up.call(up.key, "GET", f"chats/{chat['id']}/memory/")["text"], 60)
    given = {"files": {"file": ("a.txt", b"Walks")}, "headers": {"Authorization": f"Bearer {up.key}"}}
    document = up.http.post(f"/api/v1/bots/{account.bot_id}/documents/", **given).json()["id"]
    assert up.run("backup", file, BACKUP_PASSPHRASE="tall green horse").returncode == 0
    assert "is not empty" in up.run("restore", file).stderr
    up.stop()

    moved = Running(tmp_path, provider, up.telegram)
    moved.env["BACKUP_PASSPHRASE"] = "tall green horse"
    assert moved.run("restore", file).returncode == 0
    assert "1 file and the keys" in moved.run("backup", file).stdout  # With `up` stopped.
    moved.start()
    try:
        assert ("restored copy on standby" in moved.log, account.webhook["url"].startswith(up.url)) == (True, True)
        assert "now the live one" in moved.run("go_live").stdout
        eventually(lambda: account.webhook["url"].startswith(moved.url), 60)
        moved.write(account, "Who is he?")
        eventually(lambda: "re: Who is he?" in account.texts(), 60)
        asked = provider.seen("reply")[-1]
        assert ("Name: Rex" in asked.system, "re: Name=Rex" in asked.text) == (True, True)
        assert moved.http.get(f"/api/v1/documents/{document}/file/", headers=given["headers"]).content == b"Walks"
    finally:
        moved.stop()


@pytest.mark.parametrize(("name", "value"), [("PUBLIC_URL", ""), ("TELEGRAM_POLLING", "yes")])
def test_bots_switch_to_polling(up, name, value):
    account = up.new_bot(up.key)
    up.stop()
    up.start(**{name: value})
    account.unpolled.append(account.update("m1"))
    assert answered_once(account, [1])
    assert f"The running `up` has other values of {name}." in up.run("doctor").stdout


def test_outside_servers_replace_the_embedded_ones(tmp_path, provider):
    provider.reset()
    up = Running(tmp_path, provider, Telegram())
    up.start(DATABASE_URL=os.environ["DATABASE_URL"], REDIS_URL=f"{os.environ['REDIS_URL']}?db=1")
    try:
        account = up.new_bot(up.new_key())
        up.write(account, "m1")
        assert answered_once(account, [1])
        assert not (tmp_path / "home" / "postgres").exists()
    finally:
        up.stop()


def test_start_under_a_public_name_prints_the_link_to_the_first_account(tmp_path, provider):
    running = Running(tmp_path, provider, Telegram())
    running.start(ALLOWED_HOSTS="bots.example.com")
    try:
        eventually(lambda: "?first=" in running.log, 60)
        link = re.search(r"http\S+\?first=\S+", running.log)[0]
        assert ["password1" in running.http.get(page).text for page in ("/accounts/signup/", link)] == [False, True]
        assert "SIGNUP_OPEN=yes" in running.log
    finally:
        running.stop()
