"""The parts of a Telegram update that Remembot reads. What a message holds besides its text is in `others`."""

from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from apps.chats.origins import label_of

Id = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Timestamp = Annotated[int, Field(ge=0, lt=2**33)]


class Party(BaseModel):
    """A user or a chat."""

    id: Id
    type: str = ""
    is_bot: bool = False
    title: str = ""
    first_name: str = ""
    last_name: str = ""
    username: str = ""
    is_direct_messages: bool = False

    @property
    def name(self) -> str:
        return self.title or f"{self.first_name} {self.last_name}"


class Entity(BaseModel):
    type: str
    offset: int = 0
    length: int = 0
    user: Party | None = None
    url: str = ""
    unix_time: int = 0


class Quote(BaseModel):
    text: str = ""
    entities: list[Entity] = []
    position: int = Field(0, ge=0, lt=2**31)


class Origin(BaseModel):
    date: Timestamp = 0
    author: Party | None = Field(None, validation_alias=AliasChoices("sender_user", "sender_chat", "chat"))
    sender_user_name: str = ""
    author_signature: str = ""

    @property
    def label(self) -> str:
        name, username = (self.author.name, self.author.username) if self.author else (self.sender_user_name, "")
        return label_of(name, username, self.author_signature)


class Content(BaseModel):
    model_config = ConfigDict(extra="allow")

    @property
    def others(self) -> dict[str, Any]:
        return self.model_extra or {}


class ExternalReply(Content):
    """A replied-to message of another chat or topic. Only a supergroup's or a channel's has its chat and id."""

    origin: Origin = Origin()
    chat: Party | None = None
    message_id: Id | None = None


class DirectMessagesTopic(BaseModel):
    """One subscriber's part of a channel's direct messages."""

    topic_id: Id
    user: Party | None = None


class Post(Content):
    """A message, as Telegram sends it."""

    message_id: Id
    date: Timestamp
    edit_date: Timestamp | None = None
    chat: Party
    user: Party | None = Field(None, alias="from")
    sender_chat: Party | None = None
    text: str = Field("", validation_alias=AliasChoices("text", "caption"))
    caption: str = ""
    entities: list[Entity] = Field([], validation_alias=AliasChoices("entities", "caption_entities"))
    rich_message: dict[str, Any] | None = None
    message_thread_id: Id | None = None
    is_topic_message: bool = False
    direct_messages_topic: DirectMessagesTopic | None = None
    is_automatic_forward: bool = False
    forward_origin: Origin | None = None
    media_group_id: str | int | None = None
    reply_to_message: "Post | None" = None
    external_reply: ExternalReply | None = None
    quote: Quote | None = None
    migrate_to_chat_id: Id | None = None
    migrate_from_chat_id: Id | None = None

    @property
    def author(self) -> Party | None:
        """The sender. For an anonymous admin or a channel it is `sender_chat`, since `from` is a placeholder."""
        return self.sender_chat or self.user


class Status(BaseModel):
    status: str


class Membership(BaseModel):
    chat: Party
    new_chat_member: Status


class Emoji(BaseModel):
    emoji: str = ""  # A custom or paid reaction has none.


class Reacted(BaseModel):
    chat: Party
    message_id: Id
    user: Party | None = None
    actor_chat: Party | None = None
    new_reaction: list[Emoji]

    @property
    def liked(self) -> bool | None:
        """True for 👍 and False for 👎. None if the reaction has neither, or both."""
        up, down = (any(thumb in chosen.emoji for chosen in self.new_reaction) for thumb in "👍👎")
        return None if up == down else up


class Press(BaseModel):
    """Of a button under one of the bot's messages."""

    id: str
    user: Party = Field(alias="from")
    message: Post | None = None
    data: str = ""


class Update(BaseModel):
    update_id: Id
    message: Post | None = None
    edited_message: Post | None = None
    my_chat_member: Membership | None = None
    message_reaction: Reacted | None = None
    callback_query: Press | None = None


ALLOWED_UPDATES = [name for name in Update.model_fields if name != "update_id"]
