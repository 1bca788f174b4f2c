"""The ids by which an owner's own systems know a person."""

from django.utils.module_loading import import_string

from apps.chats.channel_types import registered
from apps.chats.models import Person

# Dotted paths of functions that take a person, and return the id that a site has signed for them, or "".
site_id_finders: list[str] = []


def telegram_id_of(person: Person) -> str:
    is_an_account = registered[person.channel].has_telegram_ids and person.external_id.isdigit()
    return person.external_id if is_an_account else ""


def site_id_of(person: Person) -> str:
    """The id that the owner's site or app vouches for. Empty for anybody else."""
    if registered[person.channel].has_owners_ids:
        return person.external_id
    return next(filter(None, (import_string(finder)(person) for finder in site_id_finders)), "")
