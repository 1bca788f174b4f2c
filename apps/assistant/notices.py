"""The fixed texts that the bot sends without calling a model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils import translation
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext_lazy

if TYPE_CHECKING:
    from django_stubs_ext import StrPromise


@dataclass(frozen=True, eq=False)
class Notice:
    """A text that is translated into the language of its chat, whichever language is active."""

    text: "StrPromise"

    def __call__(self, language: str, **values: object) -> str:
        with translation.override(language):
            return self.text % values


HELLO = Notice(_("Hello! I am %(name)s."))
PLEASE_CONFIRM = Notice(_("Please check and confirm:"))
CONFIRM = Notice(_("Confirm"))
CANCEL = Notice(_("Cancel"))
NOT_CONFIRMED = Notice(
    _("This changed nothing: the request has already been answered, is no longer valid, or is somebody else's.")
)
MAY_BE_DONE = Notice(_("I could not tell whether this went through. Please check before you try again."))
STORAGE_IN_BRIEF = Notice(
    _("I store this chat so that I can remember it. /privacy says what is stored, and /forget all erases it.")
)
PRIVACY = Notice(
    _(
        "I store the messages of this chat with their senders' names and ids, transcripts of recordings, descriptions "
        "of photos and summaries of long dialogs. When memory is on, I also store your rules, documents, notes, "
        "reminders and time zone, and facts and cards made from your messages. The bot's owner can read all of it, and "
        "it is sent to an AI provider to write my replies.\n\n"
        "/memory shows the facts.\n/forget and a few words forgets one thing.\n"
        "/forget all erases everything at once.\n\n"
        "In a group, /forget reaches only your own data, unless you are an admin."
    )
)
MESSAGES_KEPT = Notice(
    ngettext_lazy(
        "I keep a message's text and files for %(days)d day. What I have learned from it stays.",
        "I keep a message's text and files for %(days)d days. What I have learned from it stays.",
        "days",
    )
)
IDLE_CHATS_KEPT = Notice(
    ngettext_lazy(
        "If nobody writes here for %(days)d day, I erase this whole chat, unless it has a reminder set.",
        "If nobody writes here for %(days)d days, I erase this whole chat, unless it has a reminder set.",
        "days",
    )
)
MAY_WAIT = Notice(
    ngettext_lazy(
        "A message that I have not yet answered or learned from may stay up to %(days)d day longer.",
        "A message that I have not yet answered or learned from may stay up to %(days)d days longer.",
        "days",
    )
)
HELP = Notice(_("Just write to me. I also know these commands:"))
MENU = {
    "memory": Notice(_("Show what I remember")),
    "remember": Notice(_("Give me a rule to follow")),
    "rules": Notice(_("List and delete rules")),
    "reminders": Notice(_("List and cancel reminders")),
    "timezone": Notice(_("Set your time zone")),
    "new": Notice(_("Start a new dialog, keeping memory")),
    "forget": Notice(_("Forget something, or all")),
    "human": Notice(_("Ask for a person")),
    "privacy": Notice(_("What is stored and how to erase it")),
    "help": Notice(_("List the commands")),
}

CHOOSE = Notice(_("Choose an answer:"))
FILE_NOT_SENT = Notice(_("I could not send the file “%(name)s”."))
A_FILE_NOT_SENT = Notice(_("I could not send a file with this reply."))


def file_not_sent(name: str, language: str) -> str:
    return FILE_NOT_SENT(language, name=name) if name else A_FILE_NOT_SENT(language)


MEMORY_EMPTY = Notice(_("I do not remember anything about this chat yet."))
MEMORY_OFF = Notice(_("Memory is off for this bot, so I keep only our dialog."))
CATCHING_UP = Notice(
    _("Memory has just been switched on, and I am reading our recent messages. Ask again in a minute.")
)
NEW_DIALOG = Notice(_("Let's start afresh. My memory stays as it is."))
FORGET_WHAT = Notice(
    _("Tell me what to forget, like this: /forget my address\nTo erase everything at once: /forget all")
)
FORGOTTEN = Notice(_("Done, I have forgotten that."))
NOTHING_TO_FORGET = Notice(
    _("I found nothing like that. Try the words that /memory shows, or erase everything with /forget all.")
)
BY_WORDS_ALONE = Notice(
    _("Just now I could look only for your exact words. If you also put it another way, send /forget with those words.")
)
CHAT_ERASED = Notice(_("Done. The history and memory of this chat are erased."))
PERSON_ERASED = Notice(_("Done. Your messages in this chat, and what I learned from them, are erased."))

PROFILE = Notice(_("About you:"))
DOCUMENTS = Notice(_("Documents (/forget and a name deletes one):"))
HAS_RULES = Notice(_("This chat also has rules: /rules"))
RULES_GONE = Notice(_("Rules deleted: %(count)s."))
DOCUMENTS_GONE = Notice(_("Documents deleted: %(count)s."))
NOTES_GONE = Notice(_("Notes changed or deleted: %(count)s."))
REMINDERS_GONE = Notice(_("Reminders cancelled: %(count)s."))
NOTES = Notice(_("Notes (/forget and a title deletes one):"))
CARDS = Notice(_("Cards made from this chat:"))
FAILURES = Notice(_("Entries in the failure log: %(count)s."))

REMEMBER_WHAT = Notice(_("Tell me the rule, like this: /remember give recipes in grams"))
FOR_OUTCOME = {
    "stored": Notice(_("I have saved the rule “%(title)s”: %(text)s")),
    "repeat": Notice(_("I already have that rule: “%(title)s”.")),
    "protected": Notice(_("I have not saved “%(title)s”: it goes against a rule that somebody else set.")),
    "owners": Notice(_("I have not saved “%(title)s”: it goes against a rule that the bot's owner set.")),
    "full": Notice(_("There is no room for this rule. Delete another first: /rules")),
}
REPLACES = Notice(_("It replaces “%(title)s”: %(text)s"))
THIS_CHAT_ONLY = Notice(_("For now it applies in this chat only."))
FOR_EVERYONE = Notice(_("For everyone"))
OWN_WORDS = Notice(
    _(
        "I make rules only from what you write to me, not from a quoted message. "
        "For a rule, spell it out after /remember."
    )
)
RULE_FAILED = Notice(_("I could not save that as a rule. Please try again later."))
NO_RULES = Notice(_("This chat has no rules of its own. Add one like this: /remember give recipes in grams"))
CHAT_RULES = Notice(_("Rules of this chat:"))
BOT_RULES = Notice(_("Rules for everyone:"))
MORE_RULES = Notice(_("… and %(count)s more in the web admin."))
HOW_TO_DELETE = Notice(_("To delete one, send its number: /rules delete 1"))
RULES_OFF = Notice(_("Rules are off for this bot."))
NO_SUCH_RULE = Notice(_("There is no such rule. /rules lists them."))
NOT_YOUR_RULE = Notice(_("Only its author or an admin can delete that rule."))
ADMIN_SHARES = Notice(_("Only the bot's admin can make a rule apply to everyone."))
RULE_DELETED = Notice(_("The rule “%(title)s” is deleted."))
RULE_RETIRED = Notice(_("The rule “%(title)s” no longer applies to anyone. It can be restored in the web admin."))
RULE_SHARED = Notice(_("The rule “%(title)s” now applies in every chat."))

CANNOT_OPEN = Notice(_("I cannot open this kind of message. Please put it in words."))
CANNOT_HEAR = Notice(
    _("I cannot listen to recordings: speech recognition is not available to me. Please write it as text.")
)
SOUND_REFUSED = Notice(
    _("I could not transcribe this recording. It may be too long, or in a format that I do not know.")
)
NO_SPEECH = Notice(_("I heard no words in this recording."))
CANNOT_SEE = Notice(_("I cannot see this image: my model does not take it. Please describe it in words."))
TOO_LARGE = Notice(_("This file is over my limit of %(megabytes)s MB."))
IMAGE_TOO_LARGE = Notice(
    _("This image is over my limit of %(megabytes)s MB. Send it as a photo rather than as a file.")
)
SEND_AS_PHOTO = Notice(_("I do not know this image's format. Send it as a photo rather than as a file."))
SOUND_TOO_LONG = Notice(
    ngettext_lazy(
        "This recording is over my limit of %(minutes)d minute.",
        "This recording is over my limit of %(minutes)d minutes.",
        "minutes",
    )
)
TOO_MANY_FILES = Notice(_("That is all the files that I can read today. Please send it tomorrow."))
NOT_FETCHED = Notice(_("I could not fetch this file. Please send it again."))
DOCUMENTS_OFF = Notice(_("Reading documents is off for this bot. You can paste the text instead."))
DOCUMENT_READ = Notice(_("I have read “%(name)s”. Ask me about it."))
PAGES_SKIPPED = Notice(_("I had to skip %(count)s of its %(pages)s pages, because I cannot read scans."))
DOCUMENT_UNREAD = Notice(_("I could not read this file. %(cause)s"))

STRANGER = Notice(_("This bot is private. To get access, give its owner your Telegram id: %(id)s"))
ADMINS_ONLY = Notice(_("This bot is private."))
ACCESS_ENDED = Notice(_("Your access to this bot has ended. To get it back, give its owner your Telegram id: %(id)s"))
DEAD_LINK = Notice(_("This link has been used, has expired or was revoked. Ask for a new one."))
YOU_ARE_ADMIN = Notice(_("You are this bot's admin."))
DO_NOT_KNOW = Notice(_("Sorry, I do not know the answer to that."))
CANNOT_ANSWER = Notice(_("Sorry, I cannot answer right now. Please try again later."))
SCHEDULE_FAILED = Notice(_("Sorry, I could not prepare a message that was scheduled for now."))
DONE_UNSAID = Notice(_("I have made changes for that, but could not write my reply. Ask me what was done."))
NOT_DONE = Notice(_("An action that I tried did not go through, so please do not count on it."))
SOURCES = Notice(_("Sources:"))
FOR_CAUSE = {
    "model_refusal": Notice(_("Sorry, I cannot help with that.")),
    "model_blind": CANNOT_SEE,
    "model_overflow": Notice(_("Sorry, that is too long for me. Please send something shorter.")),
}

_MONTH_IS_SPENT = Notice(
    _("Sorry, I have reached my limit for this month and cannot answer for now. Your messages are saved.")
)
_PAUSED = Notice(_("Sorry, I am paused and cannot answer for now. Your messages are saved."))
FOR_LIMIT = {
    "limit_replies": _MONTH_IS_SPENT,
    "limit_tokens": _MONTH_IS_SPENT,
    "limit_bots": _PAUSED,
    "limit_suspended": _PAUSED,
    "limit_daily": Notice(
        _("Sorry, you have reached today's limit of messages. I will answer again tomorrow; your messages are saved.")
    ),
    "limit_share": Notice(
        _("Sorry, you have used all that I can give one person in a day. I will answer again tomorrow.")
    ),
    "limit_rate": Notice(
        _("Sorry, that is more messages in a minute than I can answer. Please write again in a minute.")
    ),
}
