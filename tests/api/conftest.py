import pytest

from tests.routes.world import furnish


@pytest.fixture
def ids(keeper, owner, model, providers):
    """A workspace that holds one of everything, by the names that addresses use."""
    ids = furnish(keeper, "Zanzibar", model)
    owner.call("PATCH", "models/", {"cards": {"provider": "full"}})
    keeper.change(commands=[{"command": "price", "description": "Prices"}])
    alert = owner.call("POST", f"bots/{keeper.id}/alerts/", {"title": "Pain", "condition": "mentions pain"})
    keeper.make_admin(7)
    keeper.ask("/human", chat=2)
    keeper.in_chat("PATCH", body={"paused": True})
    return ids | {"alert": alert["id"], "item": keeper.listed("attention")[0]["id"]}
