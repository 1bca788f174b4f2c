import ipaddress

import pytest

from tests.fakes.mcp_server import McpFake

TOKEN = "shop-secret-4711"


@pytest.fixture
def serve(settings):
    settings.OUTBOUND_ALLOWED_NETWORKS = [ipaddress.ip_network("127.0.0.1/32")]
    started = []

    def serve(**options):
        started.append(McpFake(**options))
        return started[-1]

    yield serve
    for fake in started:
        fake.close()


@pytest.fixture
def shop(serve):
    return serve()


class Added:
    """A bot's server, as its owner sees it in the API."""

    def __init__(self, bot, fake, **fields):
        self.owner = bot.owner
        self.id = self.owner.call("POST", f"bots/{bot.id}/mcp-servers/", {"url": fake.url, "token": TOKEN} | fields)[
            "id"
        ]
        self.path = f"mcp-servers/{self.id}/"

    def tools(self):
        return {tool["remote_name"]: tool for tool in self.owner.call("GET", f"{self.path}tools/")["results"]}

    def states(self):
        return {name: tool["state"] for name, tool in self.tools().items()}

    def patch(self, name, **fields):
        return self.owner.api("PATCH", f"mcp-tools/{self.tools()[name]['id']}/", fields)

    def approve(self, name, **fields):
        answer = self.patch(name, enabled=True, definition_hash=self.tools()[name]["definition_hash"], **fields)
        assert answer.status_code == 200, answer.content
        return answer.json()

    def check(self):
        return self.owner.call("POST", f"{self.path}check/")


@pytest.fixture
def server(bot, shop):
    return Added(bot, shop, name="Shop")
