"""The registry of channels. An app registers its own in `AppConfig.ready`, and others read its properties."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class ChannelType:
    name: str  # Stored with each chat and person, and shown by the API.
    label: Any  # A text for people, which may be translated lazily.
    # The dotted path of a callable that makes a Channel of a chat and a thread. Without one, readers fetch the replies.
    factory: str = ""
    problem_area: str = "reply"  # The `Problem.Area` under which a failed send is reported.
    # The dotted path of a function that tells of a chat whether its scheduled prompts must do without the model now.
    holds_back_prompts: str = ""

    is_main: bool = False  # The default channel, whose label is not shown in lists of chats.
    is_test: bool = False  # Counts, lists and caps leave its chats out. One with a member's id is that member's own.
    is_temporary: bool = False  # A chat lasts for one answer. Nothing is learned from it, and nobody can write back.
    is_imported: bool = False  # Its chats are histories from elsewhere, in which the bot takes no part.
    checks_access: bool = False  # The bot's access setting decides who may write. Elsewhere only a block does.
    gets_broadcasts: bool = False  # A schedule for all chats writes to its chats.
    needs_token: bool = False  # Nothing is delivered until the bot is connected with a token.
    private_chat_has_user_id: bool = False  # The external id of a private chat is also that of its user.
    has_telegram_ids: bool = False  # A numeric user id is that of a Telegram account.
    has_owners_ids: bool = False  # A user id is one that the owner's own program gave.
    has_shared_sessions: bool = False  # Several users may write in a chat that is not marked as a group.
    has_metadata: bool = False  # Its messages may carry the caller's metadata.


registered: dict[str, ChannelType] = {}


def register_channel(channel: ChannelType) -> None:
    registered[channel.name] = channel


def channel_names(**properties: bool) -> list[str]:
    """The channels whose properties have these values, as in `filter(channel__in=channel_names(is_test=True))`."""
    return [one.name for one in _ordered() if all(getattr(one, key) == value for key, value in properties.items())]


def channel_choices() -> list[tuple[str, Any]]:
    """Models take this function as their `choices`, so that a new channel needs no migration."""
    return [(one.name, one.label) for one in _ordered()]


def _ordered() -> list[ChannelType]:
    return sorted(registered.values(), key=lambda one: (not one.is_main, one.is_imported, one.is_test))
