import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

import config.settings
from config import variables
from config.environment import read_dotenv

PLAIN = "OPENAI_API_KEY=sk-a$b#c\nREPLY_MODEL=модель\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.replace("\n", "\r").encode(),
        "# keys\n\nexport OPENAI_API_KEY = 'sk-a$b#c'\n  REPLY_MODEL=\"модель\"  # cheap\nPUBLIC_URL=".encode(),
    ],
    ids=range(5),
)
def test_dotenv_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / ".env").write_bytes(content)
    assert read_dotenv(tmp_path / ".env") == {"OPENAI_API_KEY": "sk-a$b#c", "REPLY_MODEL": "модель"}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Bots <bots@example.com> # the sender", "Bots <bots@example.com>"),
        ("'a # b' # c", "a # b"),
        (r'"say \"hi\" # twice"', 'say "hi" # twice'),
        ("#a=b", "#a=b"),
        ("$HOME", "$HOME"),
        ("it's", "it's"),
        ("  # to be filled in", "default"),
        ('""', "default"),
    ],
)
def test_value_keeps_its_meaning_from_dotenv_to_setting(tmp_path, monkeypatch, written, meant):
    (tmp_path / ".env").write_text(f"EMAIL_FROM={written}\n")
    monkeypatch.setenv("EMAIL_FROM", read_dotenv(tmp_path / ".env").get("EMAIL_FROM", ""))
    assert variables.env("EMAIL_FROM", str, "default") == meant


@pytest.mark.parametrize(
    ("name", "value", "default"),
    [("MODEL_TIMEOUT", "0", 120), ("FREE_BOTS", "two", 2), ("SIGNUP_OPEN", "yse", None), ("REDIS_URL", "host", "")],
)
def test_wrong_value_is_named_and_leaves_the_default(monkeypatch, name, value, default):
    monkeypatch.setattr(variables, "mistakes", [])
    monkeypatch.setenv(name, value)
    assert runpy.run_path(config.settings.__file__)[name] == default
    assert [mistake.split()[0] for mistake in variables.mistakes] == [name]


@pytest.mark.parametrize("line", ["sk-secret", "OPENAI_API_KEY: sk-secret", 'KEY="sk-secret'])
def test_wrong_line_is_named_by_number_and_not_repeated(tmp_path, line):
    (tmp_path / ".env").write_text(f"A=1\n\n{line}\n")
    with pytest.raises(ImproperlyConfigured, match="Line 3") as raised:
        read_dotenv(tmp_path / ".env")
    assert "sk-secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("value", "fine"),
    [
        ("https://a.example.com/", True),
        ("http://localhost:8000", True),
        ("http://a.example.com", False),
        ("a.example.com", False),
    ],
)
def test_public_url_must_be_https_or_loopback(monkeypatch, value, fine):
    monkeypatch.setattr(variables, "mistakes", [])
    monkeypatch.setenv("PUBLIC_URL", value)
    variables.env("PUBLIC_URL", variables.public_url, "")
    assert (not variables.mistakes) == fine


@pytest.mark.parametrize(
    ("main", "search", "key"),
    [("", "", "sk-main"), ("", "https://api.openai.com/v1/", "sk-main"), ("", "https://search.example.com", "")],
)
def test_web_search_gets_the_main_key_only_at_the_same_address(monkeypatch, main, search, key):
    given = {"OPENAI_API_KEY": "sk-main", "OPENAI_BASE_URL": main, "WEB_SEARCH_BASE_URL": search}
    for name, value in (given | {"WEB_SEARCH_API_KEY": ""}).items():
        monkeypatch.setenv(name, value)
    assert runpy.run_path(config.settings.__file__)["WEB_SEARCH_API_KEY"] == key


@pytest.mark.parametrize("duty", ["EMBEDDING", "TRANSCRIPTION", "WEB_SEARCH"])
@pytest.mark.parametrize(
    ("chat_address", "address", "key"),
    [
        ("", "", "sk-chat"),
        ("", "https://api.openai.com/v1/", "sk-chat"),
        ("https://a.example.com", "", "sk-chat"),
        ("", "https://b.example.com", ""),
        ("https://a.example.com", "https://api.openai.com/v1", ""),
    ],
)
def test_chat_providers_key_goes_only_to_its_own_address(monkeypatch, duty, chat_address, address, key):
    given = {"OPENAI_API_KEY": "sk-chat", "OPENAI_BASE_URL": chat_address, f"{duty}_BASE_URL": address}
    for name, value in (given | {f"{duty}_API_KEY": ""}).items():
        monkeypatch.setenv(name, value)
    assert runpy.run_path(config.settings.__file__)[f"{duty}_API_KEY"] == key
