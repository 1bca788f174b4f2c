"""Why Telegram refused a request. It has no codes for that, only English descriptions and MTProto's error names."""

import re

from apps.chats.channels import Undeliverable

_CAUSES = {
    "telegram_no_rights": "not enough rights|have no rights|no write access|need administrator rights"
    r"|chat_write_forbidden|chat_send_\w+_forbidden|chat_guest_send_forbidden|chat_admin_required",
    "telegram_restricted": "chat_restricted|user_banned_in_channel",
    "telegram_topic_closed": "topic_closed",
    "telegram_topic_gone": "thread not found|topic_deleted",
    "telegram_no_chat": "chat not found|chat is deactivated|can't access the chat|peer_id_invalid|channel_private",
    "telegram_bad_text": "(message|text) is too long|message text is empty|text must be non-empty|can't parse entities",
}


class Refused(Undeliverable):
    """Telegram called the request bad. A simpler one may still be accepted."""

    def __init__(self, detail: str) -> None:
        known = (cause for cause, words in _CAUSES.items() if re.search(words, detail, re.IGNORECASE))
        super().__init__(next(known, "telegram_refused"), detail)
