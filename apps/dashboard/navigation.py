"""A bot's menu, arranged by how often an owner needs each page, and the part of the Help that explains it."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _


@dataclass(frozen=True)
class Section:
    label: Any
    route: str  # Its first page. A view names it, to say where in the menu it belongs.


@dataclass(frozen=True)
class Place:
    label: Any
    help_page: str
    sections: tuple[Section, ...]

    @property
    def route(self) -> str:
        return self.sections[0].route


def _place(label: Any, help_page: str, route: str) -> Place:
    return Place(label, help_page, (Section(label, route),))


def _with_sections(label: Any, help_page: str, *sections: tuple[Any, str]) -> Place:
    return Place(label, help_page, tuple(Section(*one) for one in sections))


EACH_DAY = (
    _place(_("Today"), "getting-called", "attention"),
    _place(_("People"), "people", "chats"),
    _place(_("Ask"), "people", "questions"),
)
EACH_WEEK = (
    _place(_("Playground"), "first-bot", "playground"),
    _with_sections(
        _("Prompts"),
        "memory",
        (_("Edit"), "prompts"),
        (_("Versions"), "prompt-versions"),
        (_("Fill"), "fill"),
        (_("Rebuild"), "rebuild"),
        (_("Split"), "split-prompt"),
    ),
    _with_sections(
        _("Knowledge"), "knowledge", (_("Rules"), "rules"), (_("Documents"), "documents"), (_("Sites"), "sites")
    ),
    _place(_("Schedules"), "schedules", "schedules"),
    _with_sections(
        _("Cards"),
        "cards",
        (_("Cards"), "cards"),
        (_("Tasks"), "tasks"),
        (_("Suggestions"), "suggestions"),
        (_("Imports"), "imports"),
        (_("Sync"), "sync"),
        (_("Runs"), "card-runs"),
    ),
    _with_sections(_("Notes"), "tools", (_("Notes"), "notes"), (_("Failure log"), "failure-log")),
    _place(_("Health"), "health", "health"),
)
SET_UP_ONCE = (
    _place(_("Settings"), "first-bot", "bot-settings"),
    _place(_("Access"), "telegram", "bot-access"),
    _place(_("Web chat"), "web-chat", "web-chat"),
    _with_sections(
        _("Getting called"),
        "getting-called",
        (_("Hand-off"), "handoff"),
        (_("Alerts"), "alerts"),
        (_("Digest"), "digest"),
    ),
    _with_sections(_("Tools"), "tools", (_("Tools"), "tools"), (_("Buttons"), "buttons")),
    _with_sections(
        _("Connections"),
        "connections",
        (_("Actions"), "actions"),
        (_("MCP servers"), "mcp-servers"),
        (_("Webhooks"), "webhooks"),
    ),
)
PLACES = {section.route: place for place in (*EACH_DAY, *EACH_WEEK, *SET_UP_ONCE) for section in place.sections}


def menu_at(route: str) -> dict[str, Any]:
    groups = [(_("Each week"), EACH_WEEK), (_("Set up once"), SET_UP_ONCE)]
    return {"route": route, "place": PLACES[route], "each_day": EACH_DAY, "groups": groups}
