"""The one client of the Bot API. It turns the library's errors into ours."""

import asyncio
import warnings
from datetime import timedelta
from typing import IO, Any
from urllib.parse import quote

import telegram
from django import db
from django.conf import settings
from telegram import error as errors
from telegram.warnings import PTBDeprecationWarning, PTBUserWarning

from apps.chats import channels
from apps.core import network, standby
from apps.core.database import release_connection
from apps.core.logs import hide_secrets
from apps.telegram import transport
from apps.telegram.refusals import Refused

# retry_after is about to change its type, and both types are handled below.
warnings.filterwarnings("ignore", ".*retry_after", PTBDeprecationWarning)
warnings.filterwarnings("ignore", "Please use .* instead of .*do_api_request", PTBUserWarning)

DOWNLOAD_SECONDS = UPLOAD_SECONDS = 60

# All that a copy on standby may call, apart from sending its answers. The reads change nothing, and the others
# only accompany an answer.
_HARMLESS = {"getMe", "getWebhookInfo", "getChatMember", "getFile"}
_HARMLESS |= {"answerCallbackQuery", "sendChatAction", "sendMessageDraft"}

TelegramFailure = (channels.SendError, channels.SlowDown, channels.ReaderLeft, channels.ChatMoved)


class BadToken(channels.Undeliverable):
    def __init__(self) -> None:
        super().__init__("telegram_token")


class Client:
    def __init__(self, token: str) -> None:
        request, root = transport.shared_request, settings.TELEGRAM_API_URL
        self._bot = telegram.Bot(token, f"{root}/bot", f"{root}/file/bot", request=request, get_updates_request=request)

    def call(self, method: str, **params: Any) -> Any:
        return network.run(self.acall(method, **params))

    def upload(self, kind: str, name: str, content: IO[bytes], **params: Any) -> Any:
        """Sends a "photo" or a "document". The content is read while it is sent, so it is never held in memory."""
        params[kind] = telegram.InputFile(content, name, read_file_handle=False)
        return self.call(f"send{kind.title()}", seconds=UPLOAD_SECONDS, **params)

    def download(self, file_id: str, *, most: int) -> bytes:
        """Downloads a file. Its URL contains the bot's token, so the URL is never returned or stored."""
        try:
            file = self.call("getFile", file_id=file_id)
        except channels.Undeliverable as refusal:
            raise (channels.TooLarge() if "too big" in refusal.detail.lower() else refusal) from None
        if file.get("file_size", 0) > most:
            raise channels.TooLarge
        address = f"{self._bot.base_file_url}/{quote(file.get('file_path', ''))}"
        try:
            content = network.run(transport.shared_request.retrieve(address, read_timeout=DOWNLOAD_SECONDS))
        except errors.TelegramError as error:
            raise _translated(error) from None
        if len(content) > most:
            raise channels.TooLarge
        return content

    async def acall(
        self, method: str, *, seconds: float = transport.READ_SECONDS, answering: bool = False, **params: Any
    ) -> Any:
        """Returns raw JSON: parsing into the library's objects costs CPU, and fails on newer Bot API features.

        `answering` says that the call answers something that Telegram delivered here, which a copy on standby may do.
        """
        if not (standby.known_to_be_live or answering or method in _HARMLESS) and await asyncio.to_thread(_on_standby):
            raise channels.Undeliverable("standby")
        try:
            return await self._bot.do_api_request(method, params, read_timeout=seconds)
        except errors.TelegramError as error:
            raise _translated(error) from None


def _on_standby() -> bool:
    try:
        return standby.is_on()
    except db.Error:
        raise channels.Unreachable("internal") from None
    finally:
        release_connection()


def _translated(error: errors.TelegramError) -> Exception:
    detail = hide_secrets(error.message)[:200]
    match error:
        case errors.RetryAfter(retry_after=wait):
            return channels.SlowDown(wait.total_seconds() if isinstance(wait, timedelta) else wait)
        case errors.ChatMigrated(new_chat_id=chat_id):
            return channels.ChatMoved(str(chat_id))
        case errors.Forbidden():
            return channels.ReaderLeft()
        case errors.InvalidToken() | errors.EndPointNotFound():
            return BadToken()
        case errors.Conflict():
            return channels.Undeliverable("telegram_conflict")
        case errors.BadRequest():
            return Refused(detail)
        case transport.NotSent(cause=cause):
            return channels.Unreachable(cause, detail)
        case transport.NoAnswer():
            return channels.Unconfirmed("telegram_unconfirmed", detail)
    return channels.Unreachable("telegram_outage", detail)
