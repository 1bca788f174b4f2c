import ssl

import pytest
from kombu import Connection

from config.celery import broker_url


@pytest.mark.parametrize(
    ("options", "wanted"),
    [("", ssl.CERT_REQUIRED), ("?ssl_ca_certs=/ca.pem", ssl.CERT_REQUIRED), ("?ssl_cert_reqs=none", ssl.CERT_NONE)],
)
def test_rediss_checks_the_certificate_unless_told_not_to(options, wanted):
    assert Connection(broker_url(f"rediss://:secret@localhost:9/0{options}")).ssl["ssl_cert_reqs"] == wanted
