"""What a user sees while a reply is being written: "typing…", and in a private chat the text so far."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from apps.chats.channels import SlowDown
from apps.core import network
from apps.telegram.client import Client, TelegramFailure
from apps.telegram.rendering import render

TICK_SECONDS = 1.0
TYPING_SECONDS = 4.0  # Telegram shows "typing…" for five seconds.
DRAFT_SECONDS = 20.0  # Telegram removes a draft after thirty seconds.
CALL_SECONDS = 2.0
LONGEST_DRAFT = 20_000  # Characters. A draft is rendered on the event loop, which every other call shares.


class Progress:
    """Runs on the event loop, so that nothing here delays or fails the reply."""

    def __init__(self, client: Client, where: dict[str, Any], *, drafts: bool) -> None:
        self._client, self._where, self._drafts = client, where, drafts
        self._text_so_far: Callable[[], str] = str
        self._stopped = self._drafting = False
        self._running = network.start(self._show())

    def watch(self, text_so_far: Callable[[], str]) -> None:
        self._text_so_far = text_so_far

    def stop(self) -> None:
        self._stopped = True
        if self._drafting:  # A draft that arrived after the reply would hang below it for half a minute.
            with suppress(TimeoutError):
                self._running.result(CALL_SECONDS)

    async def _show(self) -> None:
        draft_id, shown = secrets.randbelow(2**31 - 1) + 1, ""
        typed_at = drafted_at = time.monotonic()
        await self._call("sendChatAction", action="typing")
        while not self._stopped:
            await asyncio.sleep(TICK_SECONDS)
            now = time.monotonic()
            text = self._text_so_far()[:LONGEST_DRAFT] if self._drafts and not self._stopped else ""
            if text and (text != shown or now - drafted_at >= DRAFT_SECONDS):
                self._drafts = await self._draft(draft_id, text)
                shown, drafted_at = text, now
            elif now - typed_at >= TYPING_SECONDS and not self._stopped:
                await self._call("sendChatAction", action="typing")
                typed_at = now

    async def _draft(self, draft_id: int, text: str) -> bool:
        part = render(text)[-1]
        self._drafting = True
        try:
            return self._stopped or await self._call(
                "sendMessageDraft", draft_id=draft_id, text=part.text, entities=part.entities
            )
        finally:
            self._drafting = False

    async def _call(self, method: str, **params: Any) -> bool:
        try:
            await self._client.acall(method, seconds=CALL_SECONDS, **self._where, **params)
        except TelegramFailure as failure:
            self._stopped = self._stopped or isinstance(failure, SlowDown)
            return False
        return True
