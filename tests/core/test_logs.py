"""Whatever goes wrong, the log names where, and holds nobody's text and no secret."""

import json
import logging
import socket
import sys
import threading
from uuid import uuid4

import psycopg
import pydantic
import pytest
from django.test import Client

from apps.core.logs import JsonFormatter, TextFormatter, log_warnings_and_thread_errors, logging_job
from apps.llm.errors import Rejected
from config import logs, variables
from tests.faults import broken

CANARY = "Zanzibar"
TOKEN = f"123456789:{CANARY}" + "Ab_-9" * 6
ours, library = logging.getLogger("apps.anything"), logging.getLogger("celery.anything")

pytestmark = pytest.mark.crashes


def raised(action):
    try:
        action()
    except Exception as error:  # noqa: BLE001
        return error
    raise AssertionError("Nothing was raised.")


def throw(error):
    raise error


def chained():
    try:
        {}[CANARY]
    except KeyError as error:
        raise RuntimeError(CANARY) from error


def unreachable():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        psycopg.connect(f"postgres://me:{CANARY}@127.0.0.1:{deaf.getsockname()[1]}/x")


def noted():
    error = ValueError()
    error.add_note(CANARY)
    raise error


@pytest.mark.parametrize(
    ("action", "told"),
    [
        (lambda: int(CANARY), "ValueError"),
        (lambda: pydantic.TypeAdapter(int).validate_python(CANARY), "ValidationError"),
        (lambda: throw(Rejected(f"You asked: {CANARY}", "")), "Rejected: model_rejected"),
        (lambda: open(f"/nowhere/{CANARY}"), "FileNotFoundError: No such file"),  # noqa: PTH123, SIM115
        (lambda: throw(ExceptionGroup(CANARY, [KeyError(CANARY)])), "ExceptionGroup"),
        (unreachable, "refused"),
        (chained, "RuntimeError"),
        (noted, "ValueError"),
    ],
)
def test_exception_is_logged_by_its_type_and_place_without_its_message(log, action, told):
    error = raised(action)
    ours.error("It failed: %s", error, exc_info=error)
    library.error("Task %(name)s raised: %(exc)s", {"name": "job", "exc": repr(error)}, exc_info=error)
    library.error(error)
    assert len(log.lines) == 3
    assert all(told in text for text in (log.lines[0]["message"], log.lines[1]["traceback"], log.lines[2]["message"]))
    assert "in raised" in log.lines[0]["traceback"]
    assert CANARY not in log.text


def test_addresses_keys_and_a_librarys_data_stay_out(log, settings):
    settings.METRICS_TOKEN = settings.STRIPE_WEBHOOK_SECRET = f"key-{CANARY}"
    ours.warning("Calling %s with %s and %s", f"redis://me:{CANARY}@host:1/{CANARY}?q={CANARY}", TOKEN, f"key-{CANARY}")
    library.warning("Got %s after %d tries", CANARY, 3)
    library.warning(f'Cannot read "it\'s "{CANARY}""\n{CANARY}')
    assert [line["message"] for line in log.lines] == [
        "Calling redis://host:1 with [token] and [key]",
        "Got … after 3 tries",
        "Cannot read …",
    ]


def test_call_with_the_wrong_arguments_does_not_print_them():
    record = logging.LogRecord("celery", logging.ERROR, "", 0, "Got %d", (CANARY,), None)
    assert json.loads(JsonFormatter().format(record))["message"] == "Got %d"


def test_dying_thread_is_logged_like_any_error(log, monkeypatch):
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    log_warnings_and_thread_errors()
    (thread := threading.Thread(target=int, args=[CANARY])).start()
    thread.join()
    assert ([line["error"] for line in log.lines], CANARY in log.text) == (["ValueError"], False)


def test_text_form_has_the_same_ids():
    workspace, chat, error = uuid4(), uuid4(), raised(chained)
    with logging_job("turn", workspace, chat):
        text = TextFormatter().format(logging.LogRecord("apps.x", 40, "", 0, "No.", (), (type(error), error, None)))
    assert f"ERROR apps.x: No. job=turn workspace={workspace} subject={chat} error=RuntimeError\nTraceback" in text
    assert CANARY not in text


def test_failed_request_names_its_route_and_not_its_path_or_query(owner, bot, log):
    browser = owner.browser()
    browser.raise_request_exception = False
    with broken("accounts_invitation"):
        assert browser.get(f"/join/{CANARY}/?q={CANARY}").status_code == 500
    with broken("chats_activity"):
        assert browser.get(f"/bots/{bot.id}/health/?q={CANARY}").status_code == 500
    assert Client().get(f"/join/{CANARY}/", headers={"Host": f"{CANARY}.example"}).status_code == 400

    joining, health, _ = log.lines
    assert (joining["route"], joining["method"], joining["error"]) == (
        "/join/<slug:secret>/",
        "GET",
        "ProgrammingError",
    )
    assert (health["bot"], health["workspace"]) == (bot.id, str(owner.member.workspace_id))
    assert joining["request"] != health["request"]
    assert CANARY.lower() not in log.text.lower()


def test_reply_logs_nothing(keeper, log):
    assert keeper.ask("Name=Rex") == "re: Name=Rex"
    assert log.lines == []


@pytest.mark.parametrize(
    ("given", "terminal", "formatter", "level", "mistakes"),
    [
        ({}, False, "Json", "WARNING", 0),
        ({}, True, "Text", "WARNING", 0),
        ({"LOG_FORMAT": "JSON", "LOG_LEVEL": "debug"}, True, "Json", "DEBUG", 0),
        ({"LOG_FORMAT": "xml", "LOG_LEVEL": "loud"}, False, "Json", "WARNING", 2),
    ],
)
def test_form_and_level_follow_the_settings(monkeypatch, given, terminal, formatter, level, mistakes):
    for name in ("LOG_FORMAT", "LOG_LEVEL"):
        monkeypatch.setenv(name, given.get(name, ""))
    monkeypatch.setattr(variables, "mistakes", [])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    made = logs.configuration()
    assert made["formatters"]["safe"]["()"].endswith(f".{formatter}Formatter")
    assert (made["loggers"]["apps"]["level"], made["root"]["level"]) == (level, "WARNING")
    assert len(variables.mistakes) == mistakes
