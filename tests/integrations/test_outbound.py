import gzip
import ipaddress
import ssl
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.core import standby
from apps.core.errors import Refusal
from apps.core.shares import SharedPlaces
from apps.integrations.outbound import addresses, client, transport
from apps.integrations.outbound.addresses import check_url, is_public
from apps.integrations.outbound.client import fetch
from apps.integrations.outbound.errors import OutboundError
from config.outgoing import Proxies
from tests.chaos.certificates import write_certificates
from tests.fakes.proxy import Proxy
from tests.fakes.website import Website
from tests.waiting import eventually

OURS = uuid.uuid4()


@pytest.fixture(autouse=True)
def live(monkeypatch):
    monkeypatch.setattr(standby, "known_to_be_live", True)


def failure(url, method="GET", workspace=OURS, **options):
    with pytest.raises(OutboundError) as raised:
        fetch(workspace, method, url, **options)
    return raised.value.cause, raised.value.sent


def port_of(website):
    return website.url.rpartition(":")[2]


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1"),
        *(
            "255.255.255.255",
            "::",
            "::1",
            "fe80::1",
            "fc00::1",
            "fec0::1",
            "ff0e::1",
            "::ffff:127.0.0.1",
            "::127.0.0.1",
        ),
        *("64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:7f00:1::", "2001::1"),
    ],
)
def test_these_addresses_are_not_public(address):
    assert not is_public(ipaddress.ip_address(address))


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800:21f::1", "64:ff9b::93.184.215.14"])
def test_these_addresses_are_public(address):
    assert is_public(ipaddress.ip_address(address))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "shop.test", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_unless_it_is_listed(website, settings, names, host):
    settings.OUTBOUND_ALLOWED_NETWORKS, names["shop.test"] = [], ["127.0.0.1"]
    assert failure(f"http://{host}:{port_of(website)}/") == ("address_private", False)
    assert not website.heard


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("shop.test/orders", "address_invalid"),
        ("ftp://shop.test/", "address_invalid"),
        ("https://", "address_invalid"),
        ("https://shop.test:0/", "address_invalid"),
        ("https://shop.test:99999/", "address_invalid"),
        ("https://shop.test/\n", "address_invalid"),
        ("https://ann:secret@shop.test/", "address_password"),
        ("https://nowhere.test/", "address_unknown"),
        ("https://127.0.0.2/", "address_private"),
    ],
)
def test_a_wrong_address_is_refused_as_it_is_saved(url, code):
    with pytest.raises(Refusal) as raised:
        check_url(OURS, url)
    assert (raised.value.code, raised.value.field) == (code, "url")


def test_a_public_server_needs_https_and_only_public_addresses(names, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda address: str(address) == "127.0.0.1")
    names.update({"shop.test": ["127.0.0.1"], "mixed.test": ["127.0.0.1", "127.0.0.2"]})
    check_url(OURS, "https://shop.test/")
    assert failure("http://shop.test:1/") == ("address_plain", False)
    assert failure("https://mixed.test:1/") == ("address_private", False)


def test_the_address_that_was_checked_is_the_one_connected_to(website, names):
    answers = iter([["127.0.0.1"], ["127.0.0.2"]])
    names["shop.test"] = lambda: next(answers)
    url = f"http://shop.test:{port_of(website)}/a%2Fb/%2E%2E?x=%26"
    assert fetch(OURS, "GET", url).json() == {"ok": True}
    [heard] = website.heard
    assert (heard.path, heard.headers["Host"]) == ("/a%2Fb/%2E%2E?x=%26", f"shop.test:{port_of(website)}")
    assert failure(url) == ("address_private", False)


def test_a_redirect_is_checked_too(website):
    website.pages["/"] = (302, b"", {"Location": f"http://127.0.0.2:{port_of(website)}/"})
    assert fetch(OURS, "GET", website.url).status_code == 302
    assert failure(website.url, redirects=3) == ("address_private", True)
    website.pages["/"] = (302, b"", {"Location": "/"})
    assert failure(website.url, redirects=3) == ("server_redirects", True)


def test_headers_do_not_follow_a_redirect_to_another_server(website):
    other = Website()
    website.pages = {"/": (302, b"", {"Location": "/near"}), "/near": (302, b"", {"Location": other.url})}
    fetch(OURS, "GET", website.url, headers={"X-Key": "secret"}, redirects=3)
    assert [one.headers["X-Key"] for one in [*website.heard, *other.heard]] == ["secret", "secret", None]
    other.close()


def test_the_size_is_counted_after_decompression(website):
    website.otherwise = (200, gzip.compress(b"a" * 5000), {"Content-Encoding": "gzip"})
    assert fetch(OURS, "GET", website.url, most=5000).content == b"a" * 5000
    assert failure(website.url, most=4999) == ("server_too_large", True)


def test_a_failure_tells_whether_the_request_may_have_arrived(website):
    website.pages = {"/hung": website.hang, "/rude": lambda handler: handler.hang_up()}
    assert failure(f"{website.url}/hung", seconds=0.3) == ("server_slow", True)
    assert failure(f"{website.url}/rude", "DELETE") == ("server_broke_off", True)
    assert [one.path for one in website.heard] == ["/hung", "/rude"]
    assert failure("http://127.0.0.1:1/") == ("server_unreachable", False)


def test_a_workspace_with_hung_calls_leaves_room_for_others(website, monkeypatch):
    monkeypatch.setattr(client, "_calls", SharedPlaces(4))
    website.pages["/hung"] = website.hang
    with ThreadPoolExecutor(2) as pool:
        for _ in range(2):
            pool.submit(fetch, OURS, "GET", f"{website.url}/hung")
        eventually(lambda: len(website.heard) == 2)
        assert failure(website.url) == ("outbound_busy", False)
        assert fetch(uuid.uuid4(), "GET", website.url).status_code == 200
        website.released.set()


@pytest.fixture
def secure(website, tmp_path, monkeypatch):
    """A server whose certificate is for "localhost"."""
    authority, certificate, key = write_certificates(tmp_path)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    monkeypatch.setattr(transport, "trusted_certificates", lambda: ssl.create_default_context(cafile=authority))
    yield (server := Website(tls=context))
    server.close()


def test_a_certificate_is_checked_against_the_name(secure, names):
    names["shop.test"] = ["127.0.0.1"]
    assert fetch(OURS, "GET", secure.url).status_code == 200
    assert failure(f"https://shop.test:{port_of(secure)}/") == ("server_certificate", False)


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_a_proxy_is_given_the_checked_address(secure, settings, monkeypatch, scheme):
    monkeypatch.setattr(addresses, "is_public", lambda address: str(address) == "127.0.0.1")
    with Proxy() as proxy:
        settings.PROXIES = Proxies(https=proxy.url(scheme))
        assert fetch(OURS, "GET", secure.url).status_code == 200
        assert proxy.asked == [("127.0.0.1", int(port_of(secure)))]
        proxy.shutdown()
