"""A deleted bot's rows are erased in the background. Until then, their addresses must lead nowhere."""

from collections.abc import Mapping
from typing import Any

from django.http import Http404

from apps.asking.models import Inquiry
from apps.attention.models import Alert, Item
from apps.bots.models import Link, UserAccess, of_a_deleted_bot
from apps.cards.models import Card, Claim, Match
from apps.chats.models import Chat, Message, Person, PrivateNote
from apps.imports.models import Import
from apps.integrations.models import Action, McpServer, McpTool, Page, Site
from apps.knowledge.models import Document, Rule
from apps.memory.models import Entry, Replay, Trait
from apps.notebook.models import FailureLogEntry, Note
from apps.schedules.models import Schedule

_MODELS: dict[str, Any] = {
    "action_id": Action,
    "alert_id": Alert,
    "item_id": Item,
    "card_id": Card,
    "chat_id": Chat,
    "document_id": Document,
    "entry_id": Entry,
    "import_id": Import,
    "link_id": Link,
    "mcpserver_id": McpServer,
    "mcptool_id": McpTool,
    "message_id": Message,
    "note_id": Note,
    "person_id": Person,
    "privatenote_id": PrivateNote,
    "question_id": Inquiry,
    "rehearsal_id": Replay,
    "rule_id": Rule,
    "schedule_id": Schedule,
    "setback_id": FailureLogEntry,
    "site_id": Site,
    "sitepage_id": Page,
    "standing_id": UserAccess,
    "statement_id": Claim,
    "suggestion_id": Match,
    "trait_id": Trait,
}


def hide_deleted_bots(url_parameters: Mapping[str, Any]) -> None:
    for name in url_parameters.keys() & _MODELS.keys():
        if _MODELS[name].objects.filter(of_a_deleted_bot(_MODELS[name]), id=url_parameters[name]).exists():
            raise Http404


def model_named_by(url_parameter: str) -> Any:
    """None for a parameter that is not listed, whose routes a key that is limited to one bot then cannot call."""
    return _MODELS.get(url_parameter)
