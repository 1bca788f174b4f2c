"""What a sender may do beyond their own data."""

from apps.accounts.models import Member
from apps.bots.access import user_access_of
from apps.chats.channels import Channel
from apps.chats.models import Chat, Person


def admin_behind(chat: Chat, person: Person | None) -> Member | None:
    """The owner or editor who is writing, if it is one."""
    if chat.channel_type.is_test:
        member = Member.objects.filter(id=chat.external_id).first()
    else:
        member = user_access_of(chat.bot, chat.channel, person.external_id).member if person else None
    return member if member and member.can_edit else None


def runs_the_chat(chat: Chat, person: Person | None, channel: Channel | None) -> bool:
    """Anyone in a private chat; in a group, an admin of the bot or of the group. It may ask Telegram."""
    if not chat.is_group:
        return True
    return bool(person and (admin_behind(chat, person) or (channel and channel.is_admin(person))))


def is_an_admins_own(chat: Chat) -> bool:
    """Whether nobody but an admin of the bot reads it."""
    if not (chat.has_its_users_id or chat.channel_type.is_test):
        return False
    return admin_behind(chat, Person(external_id=chat.external_id)) is not None
