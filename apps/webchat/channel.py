from apps.bots.models import Problem
from apps.bots.problems import report
from apps.chats.models import Chat
from apps.chats.polled import PolledChannel
from apps.webchat.caps import is_saving_allowance
from apps.webchat.models import WebChat


class WebChannel(PolledChannel):
    def is_open(self) -> bool:
        return WebChat.objects.filter(bot=self.chat.bot_id, enabled=True).exists()


def holds_back_prompts(chat: Chat) -> bool:
    """Visitors' scheduled prompts must not spend what the web chat leaves of the allowance. The owner is told."""
    web_chat = WebChat.objects.select_related("workspace").filter(bot=chat.bot_id).first()
    if is_saving := web_chat is not None and is_saving_allowance(web_chat):
        report(chat.bot, Problem.Area.WEB_CHAT, "web_allowance_cap")
    return is_saving
