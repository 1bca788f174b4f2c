"""Where Telegram delivers each connected bot's messages."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings

from apps.ops.doctor.findings import Finding, failure, ok, skipped, warning
from apps.telegram.health import WebhookState, webhook_state
from apps.telegram.models import Connection, poller_is_missing, uses_polling

AREA = "Telegram"
AT_ONCE = 20
_RECONNECT = "Its owner can press Reconnect on the bot's Health page."


def webhooks() -> Iterator[Finding]:
    connections = list(Connection.objects.filter(bot__deleted=False).order_by("username"))
    if not connections:
        yield skipped(AREA, "No bot is connected.")
    good = on_standby = 0
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for start in range(0, len(connections), AT_ONCE):
            batch = connections[start : start + AT_ONCE]
            states = list(pool.map(webhook_state, batch))
            # Telegram is unreachable, so every further batch would time out too.
            if start == 0 and all(state.state == "unknown" for state in states):
                fix = "Check the network, any proxy, and TELEGRAM_API_URL. Where Telegram is blocked, set HTTPS_PROXY."
                yield failure(AREA, f"It does not answer ({states[0].failure.rstrip('.') or 'no reason given'}).", fix)
                return
            troubles = [found for found in map(_trouble, batch, states) if found]
            waiting = sum(state.state == "standby" for state in states)
            good, on_standby = good + len(batch) - len(troubles) - waiting, on_standby + waiting
            yield from troubles
    if on_standby:
        yield skipped(AREA, f"Bots whose token works, and that `remembot go_live` will bring here: {on_standby}.")
    if good and poller_is_missing():
        yield failure(AREA, "Bots use long polling, but no poller runs.", "Start `remembot up` or `remembot poller`.")
    elif good:
        way = "by long polling" if uses_polling() else f"by webhook under {settings.PUBLIC_URL}"
        yield ok(AREA, f"Bots that get their messages {way}: {good} of {len(connections)}.")


def _trouble(connection: Connection, state: WebhookState) -> Finding | None:
    bot = f"@{connection.username} (bot {connection.bot_id})"
    match state.state:
        case "bad_token":
            fix = "Its owner must get a new one from @BotFather, and paste it into the bot's Settings."
            return warning(AREA, f"{bot}: the token is refused.", fix)
        case "unknown":
            return warning(AREA, f"{bot}: Telegram did not answer.", "Run this again.")
        case "failing":
            fix = (
                f"Make {settings.PUBLIC_URL}/healthz answer from the internet: check DNS, the certificate, the proxy. "
                "If it answers and Telegram still cannot reach it, set TELEGRAM_POLLING=yes."
            )
            return failure(
                AREA, f"{bot}: delivery fails, with {state.waiting} waiting. Telegram says: {state.error}", fix
            )
        case "elsewhere" | "unset" if not connection.is_registered:
            why = "TELEGRAM_POLLING is on" if settings.TELEGRAM_POLLING else "PUBLIC_URL is unset"
            wanted = f"for long polling, as {why}" if uses_polling() else f"under {settings.PUBLIC_URL}"
            fix = (
                "Starting the service registers it, and takes the bot from any other copy. If it stays so, the bot's "
                "Health page has the reason: another service has its webhook, or Telegram refuses PUBLIC_URL, which "
                "must be public HTTPS on port 443, 80, 88 or 8443."
            )
            return failure(AREA, f"{bot}: it is not registered {wanted}.", fix)
        case "elsewhere":
            fix = f"Stop the other service that has this token. {_RECONNECT}"
            return failure(AREA, f"{bot}: its messages go to {state.host}.", fix)
        case "unset":
            return failure(AREA, f"{bot}: its webhook has been removed.", _RECONNECT)
        case "polling" if state.waiting > 1:  # A single update may just be in transit.
            return warning(AREA, f"{bot}: {state.waiting} updates wait.", "Start `remembot up` or `remembot poller`.")
    return None
