import json
import os
import secrets
import subprocess
from urllib.parse import urlsplit

import pytest
from django.core.wsgi import get_wsgi_application
from django.test import Client, RequestFactory

from apps.accounts.signup import first_account_link
from apps.core.forwarding import with_any_host_for_telegram
from tests.ops.running import REMEMBOT

PUBLIC = "bots.example.com"


@pytest.fixture
def https(configure):
    configure(PUBLIC_URL=f"https://{PUBLIC}")


def get(path, host=PUBLIC, **headers):
    return Client().get(path, headers={"Host": host, **headers})


def test_deployment_check_asks_only_for_wider_hsts_and_silences_nothing():
    env = os.environ | {"PUBLIC_URL": f"https://{PUBLIC}", "SECRET_KEY": secrets.token_urlsafe(48)}
    env |= {"HSTS_SUBDOMAINS": "yes", "HSTS_PRELOAD": "yes"}
    checked = subprocess.run([REMEMBOT, "check", "--deploy"], env=env, capture_output=True, text=True)
    assert checked.stdout == "System check identified no issues (0 silenced).\n", checked.stderr


def test_only_a_page_that_the_proxy_got_over_http_is_redirected(https):
    plain = {"X-Forwarded-Proto": "http"}
    assert get("/pricing/?a=1", "127.0.0.1:8000", **plain).url == f"https://{PUBLIC}/pricing/?a=1"
    assert get("/pricing/", **{"X-Forwarded-Proto": "https"}).status_code == 200
    for host in (PUBLIC, "127.0.0.1:8000"):  # A proxy that names no scheme would loop.
        assert get("/pricing/", host).status_code == 200
    for path in ("/healthz", "/metrics", "/webhooks/stripe/", "/api/v1/bots/", "/openai/v1/models"):
        for headers in ({}, plain):
            assert not get(path, "127.0.0.1:8000", **headers).has_header("Location"), path


@pytest.mark.parametrize("scheme", [{}, {"X-Forwarded-Proto": "http"}])
def test_only_telegrams_webhook_is_served_under_a_proxys_own_host(bot, https, scheme, caplog):
    def post(path):
        secret = {"X-Telegram-Bot-Api-Secret-Token": bot.account.webhook["secret_token"]}
        body, answers = json.dumps(bot.account.update("hi")), []
        request = RequestFactory().post(path, body, "application/json", headers={"Host": "web:8000"} | secret | scheme)
        application = with_any_host_for_telegram(get_wsgi_application())
        application(request.environ, lambda status, headers: answers.append((status, dict(headers)))).close()
        return answers[0]

    status, headers = post(urlsplit(bot.account.webhook["url"]).path)
    assert status == "200 OK"
    assert "Set-Cookie" not in headers
    assert "Cookie" not in headers.get("Vary", "")  # As it would be, had the session been read.
    assert post("/api/v1/bots/")[0] == "400 Bad Request"
    caplog.clear()  # Django logs the refused host as an error.


def test_forms_still_work_on_loopback(https):
    browser, headers = Client(enforce_csrf_checks=True), {"Host": "localhost:8000", "Origin": "http://localhost:8000"}
    link = first_account_link("").removeprefix(f"https://{PUBLIC}")
    token = browser.get(link, headers=headers).cookies["csrftoken"].value
    form = {"email": "new@example.com", "password1": "tall green horse", "csrfmiddlewaretoken": token}
    answer = browser.post(link, form, headers=headers)
    assert (answer.url, answer.cookies["sessionid"]["secure"]) == ("/", True)


@pytest.mark.parametrize(
    ("env", "header"),
    [
        ({}, "max-age=86400"),
        ({"HSTS_SECONDS": "60", "HSTS_SUBDOMAINS": "yes"}, "max-age=60; includeSubDomains"),
        ({"HSTS_SUBDOMAINS": "yes", "HSTS_PRELOAD": "yes"}, "max-age=86400; includeSubDomains; preload"),
        ({"HSTS_SECONDS": "0"}, None),
        ({"PUBLIC_URL": "https://localhost:8443"}, None),
    ],
)
def test_browsers_are_told_to_keep_to_https(configure, env, header):
    configure(**{"PUBLIC_URL": f"https://{PUBLIC}"} | env)
    assert get("/pricing/", "localhost", **{"X-Forwarded-Proto": "https"}).get("Strict-Transport-Security") == header


@pytest.mark.parametrize("name", ["SIGNUP_OPEN", "TRUSTED_PROXIES", "API_REQUESTS_PER_MINUTE"])
def test_wrong_value_is_named(configure, name):
    [mistake] = configure(**{name: "perhaps"})
    assert mistake.startswith(name)


@pytest.mark.parametrize(
    ("env", "served"),
    [
        ({"REMEMBOT_LISTENING_ON": "0.0.0.0"}, []),
        ({"REMEMBOT_LISTENING_ON": "192.0.2.7"}, ["192.0.2.7:8000"]),
        ({"REMEMBOT_LISTENING_ON": "0.0.0.0", "ALLOWED_HOSTS": "*"}, ["192.0.2.7:8000", "other.example.com"]),
    ],
)
def test_listening_for_other_machines_does_not_accept_any_host_name(configure, env, served, caplog):
    configure(**env)
    hosts = ("192.0.2.7:8000", "other.example.com")
    assert [host for host in hosts if get("/pricing/", host).status_code == 200] == served
    caplog.clear()  # Django logs the refused host as an error.
