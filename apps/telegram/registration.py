"""Telling Telegram where a bot's updates go."""

from urllib.parse import urlsplit

from apps.bots.endings import Success
from apps.bots.models import Problem
from apps.bots.problems import report, succeeded
from apps.chats import channels
from apps.core import standby
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import RETRIES_WORTH_REPORTING, Lease, RetryLater, backoff
from apps.telegram.apps import REGISTER
from apps.telegram.client import BadToken, Client
from apps.telegram.menu import publish_now_or_later
from apps.telegram.models import POLLING, Connection
from apps.telegram.tokens import leads_here
from apps.telegram.troubles import note_trouble
from apps.telegram.updates import ALLOWED_UPDATES


def register(connection: Connection, *, retries: int = 0) -> None:
    """Raises RetryLater if Telegram is busy. A refusal is reported to the owner."""
    if standby.is_on():  # Going live registers every connection.
        return
    client, route, bot = Client(connection.token), connection.wanted_route, connection.bot
    if connection.route not in ("", route):
        # Telegram may accept the new route even if its answer is lost, so the old route is cleared first.
        connection.route = ""
        Connection.objects.filter(id=connection.id).update(route="")
    try:
        if not connection.may_replace_webhook and (url := _foreign_webhook(connection, client)):
            note_trouble(connection, Connection.Trouble.ELSEWHERE, urlsplit(url).hostname or "")
            report(bot, Problem.Area.TELEGRAM, "telegram_elsewhere")
            return
        if route == POLLING:
            client.call("deleteWebhook")
        else:
            client.call("setWebhook", url=route, secret_token=connection.secret, allowed_updates=ALLOWED_UPDATES)
    except channels.SlowDown as slow_down:
        raise RetryLater(slow_down.seconds) from None
    except (BadToken, channels.ReaderLeft):
        report(bot, Problem.Area.TELEGRAM, "telegram_token")
    except channels.Undeliverable as refusal:
        note_trouble(connection, Connection.Trouble.REFUSED, refusal.detail)
        report(bot, Problem.Area.TELEGRAM, "telegram_webhook", refusal.detail)
    except channels.SendError as error:
        if retries >= RETRIES_WORTH_REPORTING:
            cause = error.cause if isinstance(error, channels.Unreachable) else "telegram_outage"
            report(bot, Problem.Area.TELEGRAM, cause, error.detail)
        raise RetryLater(backoff(retries)) from None
    else:
        connection.route = route
        Connection.objects.filter(id=connection.id).update(route=route, may_replace_webhook=False)
        note_trouble(connection, "")
        succeeded(bot, Success.REGISTERED)
        succeeded(bot, Problem.Area.TELEGRAM)
        publish_now_or_later(connection)


def _foreign_webhook(connection: Connection, client: Client) -> str:
    """A webhook with this connection's path is at our earlier address, or at the original of this restored copy."""
    url = client.call("getWebhookInfo").get("url") or ""
    return "" if url.endswith(connection.webhook_path) or leads_here(url) else url


def register_job(lease: Lease) -> bool:
    connection = Connection.objects.select_related("bot").filter(id=lease.subject).first()
    if connection and not connection.is_registered:
        register(connection, retries=lease.retries)
    return False


def forget_routes() -> None:
    """Marks every connection as unregistered. After a restore, Telegram's webhooks may differ from the stored ones."""
    Connection.objects.update(route="")


def register_stale() -> None:
    """Enqueues registration of connections that lack it, as after a change of the settings or a refusal."""
    for connection in Connection.objects.only("workspace_id", "route"):
        if not connection.is_registered:
            enqueue(REGISTER, connection.id, connection.workspace_id)
