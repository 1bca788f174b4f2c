"""What members do to cards. All of it works on every plan."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet, Subquery, TextField, UUIDField, Value
from django.db.models.functions import MD5, Cast, Concat
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.bots.models import Bot
from apps.cards.deck import cards_sharing, claims_on, lock_deck, merge_into, note_match, prune_cards
from apps.cards.models import Card, Claim, Match, Mention, Name
from apps.cards.names import Naming, add_name, hashed, identity_of, names_of_cards, names_of_mentions, vouch_for
from apps.core.database import purge
from apps.core.errors import Refusal
from apps.core.text import fold_case, one_line, without_tokens


def rename_card(*, card: Card, title: str) -> None:
    """Set the card's title. With an empty title, the card shows its best name again."""
    with _locked_and_reloaded(card.bot, card):
        _set_titles(card, without_tokens(one_line(title)), card.other_titles)


def drop_other_title(*, card: Card, title: str) -> None:
    """Remove a title that a merge has brought."""
    with _locked_and_reloaded(card.bot, card):
        _set_titles(card, card.own_title, [one for one in card.other_titles if fold_case(one) != fold_case(title)])


def name_for_filing(card: Card, naming: Naming) -> str:
    """The name for the card's vault file. The first export fixes it, so that renaming does not move the file."""
    name = next((name for name in naming.names if name.id == card.filed_as_id), None)
    if name is None and card.filed_as_id:
        name = Name.objects.filter(id=card.filed_as_id).first()
    if name is None and (name := naming.best):
        still_there = Name.objects.filter(id=name.id).values("id")
        card.filed_as_id, card.filed_under = name.id, card.filed_under or card.kind
        Card.objects.filter(id=card.id).update(filed_as=Subquery(still_there), filed_under=card.filed_under)
    return name.text if name else ""


def merge_cards(*, card: Card, other: Card, keep_title: bool = True) -> None:
    """Merge `other` into `card`. The member thereby accepts the names that either card shows.

    Without `keep_title`, the best title of the two serves.
    """
    if card == other or card.bot_id != other.bot_id:
        raise Refusal(_("Choose another card of the same bot."), field="card_id")
    if (card.kind == Card.Kind.PERSON) != (other.kind == Card.Kind.PERSON):
        raise Refusal(_("A person can be merged only with a person."), field="card_id")
    with _locked_and_reloaded(card.bot, card, other):
        namings = names_of_cards([card, other])
        vouch_for(name for naming in namings.values() for name in naming.names)
        merge_into(card, other)
        if keep_title:
            _keep_title(card, namings[card.id])


def keep_apart(*, match: Match) -> None:
    Match.objects.filter(id=match.id).update(apart=True)


def split_card(
    *, card: Card, mentions: Collection[UUID] = (), statements: Collection[UUID] = (), title: str = ""
) -> Card:
    """Move whole mentions and single statements to a new card. Only a member can merge the two again."""
    with _locked_and_reloaded(card.bot, card):
        moving = Mention.objects.filter(card=card, id__in=mentions)
        picked = claims_on(card).filter(id__in=statements)
        chosen = set(picked.values_list("statement", flat=True))
        single = claims_on(card).filter(statement__in=chosen).exclude(mention__in=moving)
        if moving.count() < len({*mentions}) or picked.count() < len({*statements}) or not (mentions or statements):
            raise Refusal(_("Choose what belongs on the new card."))
        if single.exists() and not title.strip():
            raise Refusal(_("Give the new card a name."), field="title")
        if not Mention.objects.filter(card=card).exclude(id__in=mentions).exists():
            raise Refusal(_("Something has to stay on this card."))
        new = Card.objects.create(workspace_id=card.workspace_id, bot_id=card.bot_id, kind=card.kind)
        rename_card(card=new, title=title)
        drop_other_title(card=card, title=new.own_title)
        _move_claims(single, new)
        Card.objects.filter(id=card.id, filed_as__mention__in=moving).update(filed_as=None)
        moving.update(card=new)
        own_id = MD5(Concat(Cast("statement", TextField()), Value(new.id.hex), output_field=TextField()))
        claims_on(new).update(statement=Cast(own_id, UUIDField()))
        note_match(card, new.id, apart=True)
        prune_cards([card.id, new.id])
    new.refresh_from_db()
    return new


def delete_card(*, card: Card) -> None:
    """Delete a card. Its messages stay, and are not read into cards again."""
    with _locked_and_reloaded(card.bot, card):
        linked = cards_sharing(Claim.objects.filter(Q(mention__card=card) | Q(other__card=card)))
        purge(Card.objects.filter(id=card.id))
        prune_cards(linked)


def delete_statement(*, claim: Claim) -> None:
    with _locked_and_reloaded(claim.bot, claim):
        claims = claims_on(claim.mention.card_id).filter(statement=claim.statement)
        linked = cards_sharing(claims)
        claims.delete()
        prune_cards(linked)


def tick_task(*, claim: Claim, done: bool) -> None:
    """Mark a task as done or open, until a later message says otherwise."""
    if claim.kind != Claim.Kind.TASK:
        raise Refusal(_("Only a task can be done."), field="done")
    claims_on(claim.mention.card_id).filter(statement=claim.statement).update(ticked=done, ticked_at=timezone.now())


def _set_titles(card: Card, own: str, others: Collection[str]) -> None:
    card.own_title, card.other_titles = own, [title for title in dict.fromkeys(others) if title not in ("", own)]
    keys = (key for title in (own, *others) for key in identity_of(card.kind, title).keys)
    card.own_keys = hashed(keys, card.bot_id)
    card.save(update_fields=["own_title", "other_titles", "own_keys"])


def _keep_title(card: Card, before: Naming) -> None:
    """A chat's name is marked and not copied into the title, so that erasing the chat still takes it off the card."""
    _set_titles(card, before.own_title, [card.own_title, *card.other_titles])
    if before.best and names_of_cards([card])[card.id].title != before.title:
        Name.objects.filter(mention__card=card, preferred=True).update(preferred=False)
        Name.objects.filter(id=before.best.id).update(preferred=True)


@contextmanager
def _locked_and_reloaded(bot: Bot, *rows: Card | Claim) -> Iterator[None]:
    """Lock the deck and reload the rows, since a run may have merged or moved them after they were read."""
    with transaction.atomic():
        lock_deck(bot)
        for row in rows:
            try:
                row.refresh_from_db()
            except row.DoesNotExist:
                raise Http404 from None
        yield


def _move_claims(claims: QuerySet[Claim], card: Card) -> None:
    """Move claims to the new card. If its title is one of their chat's several names, that name moves too."""
    title = identity_of(card.kind, card.own_title)
    olds = Mention.objects.filter(id__in=claims.values("mention")).select_related("card").in_bulk()
    for old_id, naming in names_of_mentions(olds.values()).items():
        mention = Mention.objects.create(workspace_id=card.workspace_id, card=card, chat_id=olds[old_id].chat_id)
        claims.filter(mention=old_id).update(mention=mention)
        names = [name for name in naming.names if name.role != Name.Role.HINT]
        same = [name.id for name in names if name.message_id and identity_of(card.kind, name.text) == title]
        if 0 < len(same) < len(names):
            Card.objects.filter(filed_as__in=same).update(filed_as=None)
            Name.objects.filter(id__in=same).update(mention=mention)
        elif best := naming.best:  # The chat must not see a member's title, so it keeps its own name.
            add_name(mention, best.text, Name.Role.ID, best.message_id, voice=best.voice)
