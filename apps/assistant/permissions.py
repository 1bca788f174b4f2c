"""What a sender may do beyond their own data."""

from apps.accounts.models import Member
from apps.bots.access import user_access_of
from apps.chats.channels import Channel
from apps.chats.models import Chat, Person


def admin_behind(chat: Chat, person: Person | None) -> Member | None:
    """The workspace owner or editor who is writing as `person`, or None."""
    if chat.channel_type.is_test:
        member = Member.objects.filter(id=chat.external_id).first()
    else:
        member = user_access_of(chat.bot, chat.channel, person.external_id).member if person else None
    return member if member and member.can_edit else None


def can_manage_chat(chat: Chat, person: Person | None, channel: Channel | None) -> bool:
    """True for anyone in a private chat, and in a group for an admin of the bot or the group. May call Telegram."""
    if not chat.is_group:
        return True
    return bool(person and (admin_behind(chat, person) or (channel and channel.is_admin(person))))


def is_admins_private_chat(chat: Chat) -> bool:
    """Whether the chat's only reader is an admin of the bot."""
    if chat.has_other_readers or not (chat.has_its_users_id or chat.channel_type.is_test):
        return False
    return admin_behind(chat, Person(external_id=chat.external_id)) is not None
