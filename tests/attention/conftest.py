import pytest

ADMIN = 900


@pytest.fixture
def watched(keeper):
    """A bot that remembers, and has an admin in Telegram."""
    keeper.make_admin(ADMIN)
    keeper.account.sent.clear()
    return keeper
