"""Outgoing calls through a proxy, to services that speak TLS as the real ones do."""

import os
import ssl
import subprocess
import sys

import aiohttp.connector
import pytest

from apps.billing.models import Usage
from apps.billing.payments import client as stripe_client
from apps.chats.models import Message
from apps.core import network
from apps.llm import probing, transport
from apps.llm.errors import AnswerLost, Outage
from apps.llm.exchange import Exchange
from apps.llm.routes import Route
from config import outgoing, proxies, variables
from tests.chaos.certificates import write_certificates
from tests.fakes.bucket import Bucket
from tests.fakes.provider import Provider
from tests.fakes.proxy import GARBAGE, HANG_UP, PASSWORD, SILENT, Proxy
from tests.fakes.telegram import Telegram
from tests.support import routine, rows, work
from tests.telegram.test_connecting import poll_until_confirmed

SCHEMES = ["socks5", "socks5h", "http"]


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return write_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def with_tls(certificates):
    authority, certificate, key = certificates
    aiohttp.connector._SSL_CONTEXT_VERIFIED.load_verify_locations(authority)  # It was made before any test ran.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return lambda fake: fake(tls=context)


@pytest.fixture
def fakes(with_tls, certificates, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates[0]))
    return with_tls(Provider), with_tls(Telegram)


@pytest.fixture
def proxy():
    with Proxy() as started:
        yield started
        started.shutdown()


@pytest.fixture
def use(settings, monkeypatch):
    """Does what a start with these variables does, and returns the mistakes found in them."""

    def apply(**env):
        monkeypatch.setattr(variables, "mistakes", [])
        for name, value in outgoing.spelled_alike(env).items():
            monkeypatch.setenv(name, value)
        settings.PROXIES = outgoing.from_environment()
        return variables.mistakes

    return apply


@pytest.mark.parametrize("scheme", SCHEMES)
def test_bot_polls_downloads_asks_the_model_and_answers_through_the_proxy(bot, model, settings, proxy, use, scheme):
    use(all_proxy=proxy.url(scheme))
    settings.TELEGRAM_POLLING = True
    routine("telegram.registration.register_stale")
    work()
    bot.account.unpolled.append(bot.account.update(voice=bot.account.attach(b"OggS sound", duration=1)))
    network.run(poll_until_confirmed(bot))
    work()
    assert "something said" in bot.account.texts()[0]
    assert (proxy.carried(model.url), proxy.carried(settings.TELEGRAM_API_URL)) == (True, True)
    assert not any("proxy-authorization" in call.headers for call in model.calls)


@pytest.mark.parametrize("scheme", ["socks5", "http"])
@pytest.mark.parametrize("tls", [True, False])
def test_own_keys_and_the_list_of_models_go_through_the_proxy(model, proxy, use, scheme, tls):
    provider, other = (model, None) if tls else (Provider(), Provider())
    use(ALL_PROXY=proxy.url(scheme))
    probing.probe_chat(Route(provider.url, "sk-1", "talker", own_key=True))
    assert proxy.carried(provider.url)
    if other:
        probing.listed_models(other.url, "")
        assert proxy.carried(other.url)


def test_exempt_host_is_reached_direct(bot, proxy, use):
    use(HTTPS_PROXY=proxy.url("socks5"), no_proxy="example.com, localhost")
    assert (bot.ask("hi"), proxy.asked) == ("re: hi", [])


TROUBLES = [
    *(("http", trouble) for trouble in (503, 407, 403, HANG_UP, GARBAGE, SILENT)),
    *(("socks5", trouble) for trouble in (503, HANG_UP, GARBAGE, SILENT)),
]


@pytest.mark.parametrize(("scheme", "trouble"), TROUBLES)
def test_what_the_proxy_did_not_let_out_is_tried_again_and_not_charged(
    bot, model, settings, proxy, use, monkeypatch, scheme, trouble
):
    if trouble == SILENT:
        monkeypatch.setattr(network, "_TIMEOUT", aiohttp.ClientTimeout(connect=0.2))
    proxy.trouble = trouble
    use(HTTPS_PROXY=proxy.url(scheme), NO_PROXY=settings.TELEGRAM_API_URL.partition("//")[2])
    assert bot.ask("hi") == ""
    assert set(rows(Usage).values_list("failure", "input_tokens")) == {("proxy", 0)}

    use(NO_PROXY=model.url.partition("//")[2])
    work(retries=5)
    assert (rows(Message).get(role="assistant").delivery, set(bot.problems())) == ("pending", {"proxy"})

    use(NO_PROXY="*")
    work(retries=1)
    assert (bot.account.texts(), rows(Message).get(role="assistant").delivery) == (["re: hi"], "sent")


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_wrong_password_a_stopped_proxy_and_a_deadline_before_the_tunnel_cost_nothing(model, proxy, use, scheme):
    for address, trouble in (
        (proxy.url(scheme, "wrong-password"), None),
        (f"{scheme}://127.0.0.1:9", None),
        (proxy.url(scheme), SILENT),
    ):
        proxy.trouble = trouble
        use(HTTPS_PROXY=address)
        with pytest.raises(Outage, match=r"^proxy") as raised:
            transport.send(Route(model.url, "sk-1", "talker"), {}, Exchange(""), seconds=0.5)
        assert (isinstance(raised.value, AnswerLost), "wrong-" in str(raised.value)) == (False, False)


@pytest.mark.parametrize("status", [403, 407, 503])
def test_proxys_answer_for_a_plain_bot_api_server_does_not_block_the_chat(bot, settings, proxy, use, status):
    plain = Telegram()
    plain.accounts[bot.account.token], settings.TELEGRAM_API_URL, proxy.trouble = bot.account, plain.url, status
    use(HTTP_PROXY=proxy.url("http"))
    assert bot.ask("hi") == ""
    proxy.trouble = None
    work(retries=1)
    assert bot.account.texts() == ["re: hi"]


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_stripe_is_reached_through_the_proxy(service, stripe, settings, proxy, use, scheme):
    settings.STRIPE_API_URL = stripe.url.replace("127.0.0.1", "localhost")
    use(ALL_PROXY=proxy.url(scheme))
    stripe_client.plus_price()
    assert proxy.carried(settings.STRIPE_API_URL)


@pytest.mark.parametrize("scheme", ["socks5", "http"])
def test_bucket_is_reached_through_the_proxy(bot, owner, settings, proxy, use, with_tls, certificates, scheme):
    bucket = with_tls(Bucket)
    use(ALL_PROXY=proxy.url(scheme))
    settings.S3 = {"bucket_name": "b", "access_key": "k", "secret_key": "s", "endpoint_url": bucket.url}
    options = settings.S3 | {"verify": str(certificates[0])}
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "apps.core.s3.Bucket", "OPTIONS": options}}
    document = bot.upload("a.txt", b"Walks")
    assert (owner.api("GET", f"documents/{document['id']}/file/").getvalue(), proxy.carried(bucket.url)) == (
        b"Walks",
        True,
    )
    use(ALL_PROXY=proxy.url(scheme, "wrong"))
    settings.STORAGES = dict(settings.STORAGES)
    assert bot.post_file("documents", "b.txt", b"b").status_code == 503


def test_installer_of_postgres_and_redis_goes_through_a_socks_proxy(proxy, use, with_tls, certificates):
    class Channel(Bucket):
        def handle(self, request, body):
            index = {"packages": {}, "packages.conda": {}}
            request.answer(*((200, index) if request.path.endswith("/repodata.json") else (404, b"")))

    channel = with_tls(Channel)
    use(ALL_PROXY=proxy.url("socks5"))
    code = f"""
import asyncio, os, rattler, tempfile
from apps.ops.installer import usable_proxy

@usable_proxy()
async def ask(cache):
    print(await rattler.Gateway(cache_dir=cache).names(["{channel.url}/c"], ["noarch"]), flush=True)

with tempfile.TemporaryDirectory() as cache:
    asyncio.run(ask(cache))
os._exit(0)
"""
    ran = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        env=os.environ | {"SSL_CERT_FILE": str(certificates[0])},
    )
    assert (ran.stdout, ran.stderr, proxy.carried(channel.url)) == ("[]\n", "", True)


def test_account_sync_takes_the_environments_proxy(settings, proxy, use):
    assert proxies.usual(settings.PROXIES) == proxies.DIRECT
    for scheme in ("socks5", "http"):
        use(HTTPS_PROXY=proxy.url(scheme))
        assert proxies.usual(settings.PROXIES) == proxies.Proxy(scheme, *proxy.server_address, "ann", PASSWORD)


@pytest.mark.parametrize(
    ("exempt", "url", "direct"),
    [
        ("example.com", "https://api.example.com/v1", True),
        ("*.Example.com", "https://api.example.com/v1", True),
        ("example.com", "https://badexample.com", False),
        ("example.com:443", "https://ann:secret@example.com", True),
        ("example.com:8443", "https://example.com", False),
        ("10.0.0.0/8", "http://10.1.2.3:11434/v1", True),
        ("10.0.0.0/8", "http://192.168.0.1", False),
        ("a.org,::1", "http://[::1]:8080", True),
        ("a.org,*", "https://example.com", True),
    ],
)
def test_no_proxy_takes_names_ports_and_networks(settings, use, exempt, url, direct):
    use(ALL_PROXY="proxy.example.org:3128", NO_PROXY=exempt)
    assert settings.PROXIES.for_url(url) == ("" if direct else "http://proxy.example.org:3128")


@pytest.mark.parametrize(
    "address",
    [
        "socks4://h:1",
        "socks5://",
        "socks5://h:port",
        "socks5://ann:se#cret@h:1",
        "http://ann:сек@h",
        "tg://socks?server=h",
    ],
)
def test_wrong_address_is_a_mistake_and_nothing_goes_direct(settings, use, address):
    [mistake] = use(https_proxy=address)
    assert (mistake.startswith("HTTPS_PROXY (or https_proxy) is not a usable proxy"), "cret" in mistake) == (
        True,
        False,
    )
    assert settings.PROXIES.for_url("https://example.com") == outgoing.UNUSABLE


@pytest.mark.parametrize(
    ("env", "dotenv", "chosen"),
    [
        ({}, "all_proxy=socks://file:1", "socks5h://file:1"),
        ({"HTTPS_PROXY": "env:1"}, "https_proxy=socks5://file:1", "http://env:1"),
        ({"https_proxy": "", "HTTPS_PROXY": "env:1", "ALL_PROXY": "socks5://all:1"}, "", "http://env:1"),
    ],
)
def test_either_case_counts_and_the_environment_comes_before_dotenv(tmp_path, env, dotenv, chosen):
    (tmp_path / ".env").write_text(dotenv)
    code = (
        "from config.settings import PROXIES; from urllib.request import getproxies as found;"
        "print(PROXIES.https, found().get('https') or found()['all'])"
    )
    env = os.environ | env | {"REMEMBOT_IGNORE_DOTENV": ""}
    printed = subprocess.check_output([sys.executable, "-c", code], env=env, cwd=tmp_path, text=True)
    assert printed.split() == [chosen, chosen]
