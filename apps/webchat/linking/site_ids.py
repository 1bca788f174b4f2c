"""A site's user keeps their id when they become one person with their Telegram account."""

from apps.chats.models import LinkedThread, Person
from apps.webchat.apps import WEB
from apps.webchat.visitors import SIGNED


def site_id_of(person: Person) -> str:
    signed = LinkedThread.objects.filter(person=person, channel=WEB, external_id__startswith=SIGNED)
    return (signed.values_list("external_id", flat=True).first() or "").removeprefix(SIGNED)
