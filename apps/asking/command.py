"""/ask in an admin's own chat. It is taken as the update arrives, so it is never stored there or shown to the model."""

from apps.asking.apps import FIXED_TEXTS, STARTED
from apps.asking.inquiries import ask
from apps.assistant.command_parsing import parse_command
from apps.attention.admin_replies import admin_at
from apps.attention.notifying import Recipient, notify
from apps.bots.models import Bot
from apps.chats.intake import Incoming
from apps.core.database import requires_transaction
from apps.core.errors import Refusal

NAMES = frozenset({"ask", "ask_everyone"})  # The second is for a bot whose owner has given /ask another meaning.


@requires_transaction
def take_question(bot: Bot, said: Incoming) -> bool:
    """False for any other message. From anybody but an admin, and where others read along, /ask is ordinary text."""
    here, command = said.address, parse_command(said.text)
    if not (command and command.name in NAMES.difference(own["command"] for own in bot.commands)):
        return False
    if said.forwarded or said.attachment or (admin := admin_at(bot, here)) is None:
        return False
    try:
        ask(bot=bot, question=command.argument, by=admin, channel=here.channel, external_id=here.external_id)
        outcome = STARTED
    except Refusal as refusal:
        outcome = refusal.code
    if outcome in FIXED_TEXTS:  # A copy on standby can send nothing.
        notify(bot, outcome, [Recipient(admin.id, here.channel, here.external_id)])
    return True
