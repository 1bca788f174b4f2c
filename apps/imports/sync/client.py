"""The only client for Telegram user accounts. It hides Telethon's types and event loop from its callers."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from django.conf import settings
from python_socks import ProxyError
from telethon import TelegramClient, connection, errors, functions, types, utils
from telethon.sessions import StringSession

from apps.chats.origins import label_of
from apps.core import standby
from apps.core.database import release_connection
from apps.imports.readers.records import Said, as_name, as_text
from apps.imports.sync.errors import Flood, NeedsPassword, SessionRevoked, SyncError, Unreachable
from apps.imports.sync.messages import content_of
from config.proxies import Proxy

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

SECONDS_TO_CONNECT = 20
SECONDS_A_CALL = 400  # Telethon may sleep through five short waits.
MESSAGES_A_PAGE = 100
DIALOGS_A_PAGE, MOST_DIALOGS = 100, 2000
SHORT_WAIT = 60

_CAUSES = {
    (errors.PhoneNumberInvalidError, errors.PhoneNumberUnoccupiedError): "sync_phone",
    (errors.PhoneNumberBannedError,): "sync_banned",
    (errors.PhoneCodeInvalidError, errors.PhoneCodeEmptyError): "sync_code",
    (errors.PhoneCodeExpiredError,): "sync_code_expired",
    (errors.PasswordHashInvalidError,): "sync_password",
    (errors.PhonePasswordFloodError, errors.PhoneNumberFloodError): "sync_too_often",
    (errors.ApiIdInvalidError, errors.ApiIdPublishedFloodError): "sync_app",
}
_CHATS = (types.User, types.Chat, types.Channel)
_DEAD = (errors.UnauthorizedError, errors.AuthKeyDuplicatedError, errors.AuthKeyNotFound)
_DOWN = (OSError, EOFError, ProxyError, errors.ServerError, errors.TimedOutError, errors.InvalidBufferError)
_GARBLED = (errors.InvalidChecksumError, errors.SecurityError, errors.TypeNotFoundError)


@dataclass(frozen=True)
class Me:
    id: str
    name: str


@dataclass(frozen=True)
class Listed:
    peer: int
    access_hash: int
    title: str
    type: str
    top_id: int
    moved_to: int  # The supergroup that a group has become, or 0.


@dataclass(frozen=True)
class Page:
    messages: list[Said]
    last_id: int  # The last id fetched, service messages included. 0 if there were no more.


class Client:
    def __init__(self, runner: asyncio.Runner, telethon: Any, proxy: Proxy, seconds: float) -> None:
        self._runner, self._telethon, self.proxy, self._seconds = runner, telethon, proxy, seconds

    @property
    def session(self) -> str:
        return str(self._telethon.session.save())

    def send_code(self, phone: str) -> str:
        """Have Telegram send a login code. Return the hash to submit with the code."""

        async def sent() -> Any:
            with suppress(AttributeError, RuntimeError):  # Telethon raises these when Telegram sends no code.
                return await self._telethon.send_code_request(phone)
            return None

        if (answer := self._run(sent)) is None or isinstance(answer.type, types.auth.SentCodeTypeSetUpEmailRequired):
            raise SyncError("sync_no_code")
        return str(answer.phone_code_hash)

    def enter_code(self, phone: str, code: str, code_hash: str) -> Me:
        """Sign in with the code. Raises NeedsPassword if the account has a two-step password."""
        return _me(self._run(lambda: self._telethon.sign_in(phone, code, phone_code_hash=code_hash)))

    def enter_password(self, password: str) -> Me:
        return _me(self._run(lambda: self._telethon.sign_in(password=password)))

    def sign_out(self) -> None:
        self._run(lambda: self._telethon(functions.auth.LogOutRequest()))

    def dialogs(self) -> list[Listed]:
        """List the account's chats. Pages are fetched here because Telethon's paging fails on non-chat dialogs."""
        found: dict[int, Listed] = {}
        request = functions.messages.GetDialogsRequest(None, 0, types.InputPeerEmpty(), DIALOGS_A_PAGE, 0)
        while len(found) < MOST_DIALOGS:
            page, before = self._run(lambda: self._telethon(request)), len(found)
            entities = {utils.get_peer_id(one): one for one in (*page.users, *page.chats) if isinstance(one, _CHATS)}
            dates = {
                (utils.get_peer_id(one.peer_id), one.id): one.date
                for one in page.messages
                if getattr(one, "date", None)
            }
            for dialog in (one for one in page.dialogs if isinstance(one, types.Dialog)):
                if entity := entities.get(peer := utils.get_peer_id(dialog.peer)):
                    found.setdefault(peer, _listed(entity, dialog.top_message))
                    if date := dates.get((peer, dialog.top_message)):
                        request.offset_date, request.offset_id = date, dialog.top_message
                        request.offset_peer, request.exclude_pinned = (
                            utils.get_input_peer(entity, check_hash=False),
                            True,
                        )
            if len(found) == before or not isinstance(page, types.messages.DialogsSlice):
                break
        return list(found.values())

    def messages_after(self, peer: int, access_hash: int, last_id: int) -> Page:
        """One page of the messages after `last_id`, the oldest first."""
        number, kind = utils.resolve_id(peer)
        chat = {types.PeerUser: types.InputPeerUser, types.PeerChannel: types.InputPeerChannel}.get(kind)
        given = chat(number, access_hash) if chat else types.InputPeerChat(number)
        found = self._run(lambda: self._telethon.get_messages(given, MESSAGES_A_PAGE, min_id=last_id, reverse=True))
        own = self._run(self._telethon.get_me) if any(one.out and not one.sender for one in found) else None
        for partial in (one for one in found if not one.action and one.rich_message and one.rich_message.part):
            partial.rich_message = self._whole_rich_message(given, partial.id) or partial.rich_message
        said = [_said(one, own) for one in found if not one.action]
        return Page(said, max((one.id for one in found), default=0))

    def _whole_rich_message(self, chat: Any, message_id: int) -> Any:
        """A history holds only the start of a long rich message. None if Telegram refuses the rest, or it is gone."""
        try:
            answer = self._run(lambda: self._telethon(functions.messages.GetRichMessageRequest(chat, message_id)))
        except SyncError as error:
            if error.cause != "sync_refused":
                raise
            return None
        return next((getattr(one, "rich_message", None) for one in answer.messages if one.id == message_id), None)

    def _run(self, call: Callable[[], Awaitable[Result]], seconds: float = 0) -> Any:
        async def in_time() -> Result:
            return await asyncio.wait_for(call(), seconds or self._seconds)

        release_connection()
        try:
            return self._runner.run(in_time())
        except errors.SessionPasswordNeededError:
            raise NeedsPassword from None
        except (errors.FloodWaitError, errors.FloodPremiumWaitError) as error:
            raise Flood(error.seconds) from None
        except _DEAD:
            raise SessionRevoked from None
        except (*_DOWN, *_GARBLED, asyncio.CancelledError) as error:
            logger.warning("Telegram was not reached through %s: %s", self.proxy, type(error).__name__)
            raise Unreachable from None
        except errors.RPCError as error:
            cause = next((cause for kinds, cause in _CAUSES.items() if isinstance(error, kinds)), "")
            raise SyncError(cause or "sync_refused", "" if cause else f"({type(error).__name__})") from None


@contextmanager
def connected(session: str, proxies: list[Proxy], *, patient: bool) -> Iterator[Client]:
    """Connect through the first proxy that works. A patient client sleeps through short flood waits.

    Raises SyncError, as all the client's methods do.
    """
    standby.require_live()  # Telegram ends a session that is used from two places.
    for proxy in proxies:
        with asyncio.Runner() as runner:
            client = Client(
                runner,
                telethon := runner.run(_made(session, proxy, patient)),
                proxy,
                SECONDS_A_CALL if patient else SECONDS_TO_CONNECT,
            )
            try:
                try:
                    client._run(telethon.connect, SECONDS_TO_CONNECT)
                except Unreachable:
                    continue
                yield client
                return
            finally:
                with suppress(SyncError):
                    client._run(telethon.disconnect, SECONDS_TO_CONNECT)
    raise Unreachable


async def _made(session: str, proxy: Proxy, patient: bool) -> Any:
    """Create the Telethon client. This is async because a client stays bound to the loop that it was created in."""
    route: dict[str, Any] = {}
    if proxy.kind == "mtproto":  # Telethon strips a leading "dd" even if it is part of the secret, so add one.
        route = {"connection": connection.ConnectionTcpMTProxyRandomizedIntermediate}
        route["proxy"] = (proxy.host, proxy.port, f"dd{proxy.secret}")
    elif proxy.host:
        route["proxy"] = (proxy.kind, proxy.host, proxy.port, True, proxy.username or None, proxy.secret or None)
    return TelegramClient(
        StringSession(session),
        settings.TELEGRAM_API_ID,
        settings.TELEGRAM_API_HASH,
        **route,
        device_model="Remembot",
        connection_retries=0,
        auto_reconnect=False,
        flood_sleep_threshold=SHORT_WAIT if patient else 0,
        raise_last_call_error=True,
        receive_updates=False,
    )


def _me(user: Any) -> Me:
    return Me(str(user.id), as_name(utils.get_display_name(user)))


def _listed(entity: Any, top_id: int) -> Listed:
    if isinstance(entity, types.User):
        kind = "saved_messages" if entity.is_self else "personal_chat"
    elif isinstance(entity, types.Channel):
        kind = "private_channel" if entity.broadcast else "private_supergroup"
    else:
        kind = "private_group"
    successor, title = getattr(entity, "migrated_to", None), as_name(utils.get_display_name(entity))
    moved_to = utils.get_peer_id(types.PeerChannel(successor.channel_id)) if successor else 0
    return Listed(utils.get_peer_id(entity), getattr(entity, "access_hash", 0) or 0, title, kind, top_id, moved_to)


def _said(message: Any, own: Any) -> Said:
    sender, origin = message.sender or (own if message.out else None), message.fwd_from
    attachment, text = content_of(message)
    return Said(
        id=str(message.id),
        at=message.date.timestamp(),
        text=as_text(text),
        sender=str(message.sender_id or (sender.id if sender else "")),
        name=as_name(utils.get_display_name(sender)),
        username=as_name(getattr(sender, "username", None)),
        attachment=attachment,
        forwarded=origin is not None,
        origin_id=str(utils.get_peer_id(origin.from_id)) if origin and origin.from_id else "",
        origin_name=as_name(origin and (origin.from_name or _author(message))),
        origin_at=origin.date.timestamp() if origin and origin.date else None,
        reply_to=str(message.reply_to_msg_id or ""),
    )


def _author(message: Any) -> str:
    author = message.forward and (message.forward.sender or message.forward.chat)
    name, username = utils.get_display_name(author), getattr(author, "username", None) or ""
    return label_of(name, username, message.fwd_from.post_author or "")
