import os
import resource
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from apps.chats import channels
from apps.llm import probing
from apps.llm.errors import Outage
from apps.llm.routes import Route
from apps.telegram.client import Client
from tests.fakes.provider import Provider
from tests.fakes.telegram import Telegram


@contextmanager
def no_file_left():
    limits, taken = resource.getrlimit(resource.RLIMIT_NOFILE), []
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        with suppress(OSError):
            while True:
                taken.append(os.open(os.devnull, os.O_RDONLY))
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        for file in taken:
            os.close(file)


@pytest.mark.parametrize(("hard", "raised"), [(2000, 2000), (1024, 1024)])
def test_every_process_raises_its_soft_limit(hard, raised):
    code = (
        f"import django, resource as r; r.setrlimit(r.RLIMIT_NOFILE, (1024, {hard})); django.setup();"
        "print(r.getrlimit(r.RLIMIT_NOFILE)[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) == raised


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_call_that_lacks_a_file_never_left_and_the_service_is_not_blamed(model, settings, host):
    probing.probe_chat(Route(model.url, "sk-1", "talker"))  # So that the event loop and the libraries are loaded.
    provider, telegram = Provider(), Telegram()
    settings.TELEGRAM_API_URL = telegram.url.replace("127.0.0.1", host)
    client = Client(telegram.new_account().token)
    with no_file_left():
        with pytest.raises(Outage) as of_model:
            probing.probe_chat(Route(provider.url.replace("127.0.0.1", host), "sk-1", "talker"))
        with pytest.raises(channels.Unreachable) as of_telegram:
            client.call("getMe")
    assert (type(of_model.value), of_model.value.cause, of_telegram.value.cause) == (Outage, "open_files", "open_files")
