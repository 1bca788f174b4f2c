"""A member's test chat with a bot."""

from apps.accounts.models import Member
from apps.bots.models import Bot
from apps.chats.apps import PLAYGROUND
from apps.chats.intake import Address
from apps.chats.models import Chat


def address_for(member: Member) -> Address:
    return Address(PLAYGROUND, str(member.id), title=member.user.email)


def playground_of(bot: Bot, member: Member) -> Chat | None:
    chats = Chat.objects.filter(bot=bot, channel=PLAYGROUND, external_id=str(member.id))
    return chats.select_related("bot").first()


def open_playground(bot: Bot, member: Member) -> Chat:
    """Gets or creates the member's playground chat, so that the bot can write there first."""
    address = address_for(member)
    key = {"bot": bot, "channel": address.channel, "external_id": address.external_id}
    return Chat.objects.get_or_create(**key, defaults={"workspace_id": bot.workspace_id, "title": address.title})[0]
