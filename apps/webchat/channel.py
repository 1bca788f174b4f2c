from apps.chats.models import Chat
from apps.chats.playground import PlaygroundChannel
from apps.webchat.caps import is_saving_allowance
from apps.webchat.models import WebChat


class WebChannel(PlaygroundChannel):
    """Like the playground, the page reads stored replies, so only the reply in progress is published."""

    def __init__(self, chat: Chat, thread: str = "") -> None:
        super().__init__(chat, thread)
        self._bot_id = chat.bot_id

    def is_open(self) -> bool:
        """Schedules ask this, so visitors' reminders cannot spend what the web chat must leave of the allowance."""
        web_chat = WebChat.objects.select_related("workspace").filter(bot=self._bot_id, enabled=True).first()
        return web_chat is not None and not is_saving_allowance(web_chat)
