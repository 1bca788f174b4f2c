"""What is being looked for: its terms, and its vector if that is worth a call."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from apps.billing.entitlements import Entitlements
from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.llm.client import embed
from apps.llm.errors import AllowanceHeld, ModelError, OverLimit, Unusable
from apps.llm.routes import Route, route_for
from apps.search.terms import terms_of

LONGEST = 1000
SECONDS = 3
SECONDS_AFTER_A_FAILURE = 30  # Without this pause, a provider that hangs would delay every reply.
# A failure pauses only its workspace's calls. Once this many are paused, the provider is at fault, and all are.
WORKSPACES_TO_PAUSE_ALL = 3

backoff_until: dict[Route, dict[UUID, float]] = {}


@dataclass
class Question:
    """A search query. All the searches of a turn share one instance, and so one embedding call."""

    text: str
    bot: Bot
    chat: Chat | None
    allowed: Entitlements
    by_meaning: bool = True
    failed: bool = field(default=False, init=False)  # No vector could be had, so only words were searched.

    def __post_init__(self) -> None:
        if len(text := self.text.strip()) > LONGEST:  # A long paste has its question at one end or the other.
            text = f"{text[: LONGEST // 2]} {text[-LONGEST // 2 :]}"
        self.text = text

    @property
    def reach(self) -> tuple[UUID, UUID | None]:
        return self.bot.id, self.chat.id if self.chat else None

    @cached_property
    def terms(self) -> list[str]:
        return list(dict.fromkeys(terms_of(self.text)))

    @cached_property
    def route(self) -> Route | None:
        wanted = self.by_meaning and self.allowed.memory and self.text
        route = route_for(self.bot.workspace_id, Purpose.EMBEDDING, self.allowed) if wanted else None
        return route if route and route.is_on else None

    @cached_property
    def vector(self) -> list[float] | None:
        assert self.route
        caller = Caller((self.chat or self.bot).workspace, *self.reach, Purpose.EMBEDDING, self.allowed)
        paused = _paused_on(self.route)
        try:
            if self.bot.workspace_id not in paused and len(paused) < WORKSPACES_TO_PAUSE_ALL:
                return embed(caller, self.route, [self.text], seconds=SECONDS)[0]
        except (OverLimit, AllowanceHeld, Unusable):
            pass  # The provider is not at fault, so the next search may use it.
        except ModelError:
            until = time.monotonic() + SECONDS_AFTER_A_FAILURE
            backoff_until[self.route] = _paused_on(self.route) | {self.bot.workspace_id: until}
        self.failed = True
        return None


def _paused_on(route: Route) -> dict[UUID, float]:
    return {one: until for one, until in backoff_until.get(route, {}).items() if until > time.monotonic()}
