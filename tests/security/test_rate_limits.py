import re

import pytest
from django.test import Client

from apps.core.forwarding import client_address
from tests.support import PASSWORD, at_once, with_password


def post(page, sender, forwarded="", host="localhost", **form):
    headers = {"X-Forwarded-For": forwarded, "Host": host}
    return Client(REMOTE_ADDR=sender).post(f"/accounts/{page}/", form, headers=headers)


def test_api_counts_all_keys_of_a_workspace_together(owner, stranger, settings):
    settings.API_REQUESTS_PER_MINUTE = 5
    second = {"Authorization": f"Bearer {owner.call('POST', 'keys/', {'name': 'second'})['key']}"}
    answers = at_once(lambda _: owner.api("GET", "bots/", **second), range(7))
    assert sorted(answer.status_code for answer in answers) == [200] * 4 + [429] * 3

    refused = owner.api("GET", "bots/")
    assert (refused.json()["code"], refused.json()["fields"]) == ("throttled", {})
    assert "5 API requests a minute" in refused.json()["detail"]
    assert 1 <= int(refused["Retry-After"]) <= 60
    assert stranger.api("GET", "bots/").status_code == 200


def test_api_answers_without_redis_and_asks_it_only_once(owner, settings, hung_redis, caplog):
    settings.API_REQUESTS_PER_MINUTE, settings.REDIS_URL = 1, hung_redis
    assert [owner.api("GET", "bots/").status_code for _ in range(3)] == [200] * 3
    assert caplog.text.count("API requests are not limited") == 1


@pytest.mark.crashes
def test_no_password_is_tried_without_redis(owner, settings, hung_redis):
    with_password(owner)
    settings.REDIS_URL = hung_redis
    settings.CACHES = {
        "default": settings.CACHES["default"] | {"LOCATION": hung_redis, "OPTIONS": {"socket_timeout": 0.1}}
    }
    assert "Try again in a minute" in post("login", "127.0.0.1", login="owner@example.com", password=PASSWORD).text
    assert owner.api("POST", "account/delete/", {"password": PASSWORD}).status_code == 503


def test_guesses_at_one_account_are_limited_whatever_the_address_and_host(owner):
    with_password(owner)
    for number in range(1, 6):
        post("login", f"203.0.113.{number}", host=f"localhost:{number}", login="Owner@example.com", password="guess")
    assert "Too many failed" in post("login", "203.0.113.9", login="owner@example.com", password=PASSWORD).text


def test_resetting_the_password_lifts_the_limit_on_guesses(owner, mailoutbox):
    with_password(owner)
    for _ in range(5):
        post("login", "203.0.113.1", login="owner@example.com", password="guess")
    post("password/reset", "203.0.113.1", email="owner@example.com")
    browser, link = Client(), re.search(r"/accounts/password/reset/key/\S+", mailoutbox[-1].body)[0]
    browser.post(browser.get(link).url, {"password1": "a new long phrase", "password2": "a new long phrase"})
    assert post("login", "203.0.113.1", login="owner@example.com", password="a new long phrase").status_code == 302


@pytest.mark.parametrize(("page", "most"), [("login", 30), ("signup", 20), ("password/reset", 20)])
def test_visitors_behind_a_proxy_are_limited_one_by_one(service, page, most):
    def status(number, forwarded):
        return post(page, "127.0.0.1", forwarded, email=f"{number}@example.com").status_code

    statuses = [status(number, f"198.51.100.{number}, 203.0.113.1") for number in range(most + 1)]
    assert statuses.index(429) == most
    assert "Too many tries" in post(page, "127.0.0.1", "203.0.113.1", email="a@example.com").text
    assert status(99, "203.0.113.2") != 429


@pytest.mark.parametrize(
    ("env", "sender", "forwarded", "client"),
    [
        ({}, "203.0.113.1", "198.51.100.1", "203.0.113.1"),
        ({}, "192.168.0.5", "198.51.100.1", "192.168.0.5"),
        ({}, "::ffff:127.0.0.1", "198.51.100.1:5000", "198.51.100.1"),
        ({}, "::1", "[2001:db8::1]:5000", "2001:db8::1"),
        ({}, "127.0.0.1", "nonsense", "127.0.0.1"),
        ({"PUBLIC_URL": "https://a.example.com"}, "172.18.0.2", "1.1.1.1, 198.51.100.1, 10.0.0.1", "198.51.100.1"),
        ({"TRUSTED_PROXIES": "::1 203.0.113.0/24"}, "::1", "198.51.100.1, 203.0.113.7", "198.51.100.1"),
    ],
)
def test_forwarded_address_is_believed_only_from_a_trusted_proxy(configure, rf, env, sender, forwarded, client):
    configure(**env)
    assert client_address(rf.get("/", REMOTE_ADDR=sender, HTTP_X_FORWARDED_FOR=forwarded)) == client
