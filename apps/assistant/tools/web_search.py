from django.conf import settings
from django.utils import timezone
from pydantic import Field

from apps.assistant.tools.base import Result, Tool, Turn
from apps.billing.models import Purpose
from apps.bots.models import Problem
from apps.chats.daily_cap import use_bot_daily_quota, use_chat_daily_quota
from apps.core.errors import Refusal
from apps.core.prompts import render_prompt
from apps.core.text import shorten
from apps.llm.calls import Json
from apps.llm.errors import Misconfigured, ModelError, OverLimit
from apps.llm.setup import can_search_the_web
from apps.llm.web import search_web

A_DAY_IN_A_CHAT = 50  # A provider's fee for a search far exceeds the cost of its tokens.
LONGEST_ANSWER = 6000


class SearchWeb(Tool):
    """Search the web for facts that change or that you do not know: news, weather, prices, opening hours. In your
    reply, link the sources that you use. The query leaves this service, so put nothing private in it."""

    name, seconds, most_in_a_turn = "search_web", 60, 5

    query: str = Field(max_length=1000, description="A full question, with the place and the date if they matter.")

    @classmethod
    def definition(cls, turn: Turn) -> Json | None:
        return super().definition(turn) if can_search_the_web() else None

    def run(self, turn: Turn) -> Result:
        chat, step = turn.chat, turn.step
        if not use_chat_daily_quota(chat, "search", a_day=A_DAY_IN_A_CHAT):
            raise Refusal("This chat has used up today's web searches.")
        if not use_bot_daily_quota(chat.bot, "search", a_day=settings.WEB_SEARCHES_PER_DAY):
            step.report(Problem.Area.WEB_SEARCH, "limit_searches")
            raise Refusal("Today's web searches are used up.")
        instructions = render_prompt("web_search", today=f"{timezone.localdate(timezone=chat.zone):%A, %Y-%m-%d}")
        try:
            caller = step.caller(Purpose.WEB_SEARCH)
            found = search_web(caller, instructions=instructions, question=self.query, seconds=self.seconds)
        except ModelError as error:
            ours = isinstance(error, Misconfigured) and not isinstance(error, OverLimit)
            step.report(Problem.Area.WEB_SEARCH, "no_web_search" if ours else error.cause, error.detail)
            raise Refusal("Web search is not working right now. Say so, and do not make the facts up.") from None
        step.succeeded(Problem.Area.WEB_SEARCH)
        sources = [f"- {title} {address}" for address, title in found.sources.items()]
        text = "\n".join([shorten(found.text, LONGEST_ANSWER), *["", "Sources:"] * bool(sources), *sources])
        return Result(text, {"usage": found.usage_id, "sources": list(found.sources)})


TOOLS = [SearchWeb]
