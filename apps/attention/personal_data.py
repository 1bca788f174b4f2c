"""What the inbox holds about people. Notifications and digests keep no text, so they need no erasing."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Q

from apps.attention.models import BorrowedTitle, Item, Notification
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.paging import each
from apps.core.text import one_line, shorten
from apps.knowledge.models import LONGEST_TITLE
from apps.knowledge.rules import retitle_rule
from apps.privacy.export import fields_of
from apps.privacy.reach import Reach
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Erasure, Forgetting


class AttentionData(PersonalData):
    holds = ("attention.Item",)
    holds_none = {
        "attention.Alert": "Written by the owner.",
        "attention.Digest": "Settings. Its text is made as it is sent.",
        "attention.Notification": "An admin's id, and ids of what they were told. Its text is made as it is sent.",
    }

    def erase_chat(self, chat: LockedChat, reach: Reach) -> None:
        Item.objects.filter(chat=chat).delete()
        Notification.objects.filter(chat=chat).update(chat=None, fingerprint="")
        _take_titles_back(chat, Q())

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        items = Item.objects.filter(chat=chat)
        is_gone = erasure.stated_in if isinstance(erasure, Forgetting) else erasure.revealed_in
        details = items.exclude(detail="").values_list("id", "detail", "message__seq")
        repeating = [one for one, text, seq in details if is_gone(text) or erasure.retold_in(text, seq)]
        items.filter(message__withheld=True, message__expired=False).delete()
        items.filter(id__in=repeating).update(detail="")
        _take_titles_back(chat, Q(message=None) | Q(message__withheld=True))

    def expire(self, chat: LockedChat, messages: Sequence[Message]) -> None:
        Item.objects.filter(message__in=messages, kind=Item.Kind.HANDOFF).update(detail="")
        _take_titles_back(chat, Q(message__in=messages))

    def export(self, chat: Chat, reach: Reach) -> Mapping[str, Any]:
        items = Item.objects.filter(reach.owns("message__person"), chat=chat)
        return {"attention": (fields_of(one, "kind", "title", "detail", "created_at") for one in each(items, "id"))}


def _take_titles_back(chat: LockedChat, which: Q) -> None:
    """The rule stays, since its text is the owner's, and is called after that."""
    for borrowed in BorrowedTitle.objects.filter(which, chat=chat).select_related("rule"):
        retitle_rule(borrowed.rule, shorten(one_line(borrowed.rule.text), LONGEST_TITLE // 2))
        borrowed.delete()
