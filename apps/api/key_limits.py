"""What a key that is limited to one bot, or to talking, may call. Whatever is not known to be within that is denied."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from django.http import Http404

from apps.accounts.models import ApiKey
from apps.api.deleted_bots import model_named_by
from apps.bots.models import Bot
from apps.core.errors import Forbidden


class Concern(Enum):
    """What a method of a view reaches."""

    ITS_ADDRESS = auto()  # The objects that its address names. If it names none, the whole workspace.
    WORKSPACE = auto()  # More than the bot in its address.
    KEYS_BOTS = auto()  # The view keeps to `self.bots` by itself.


class KeyLimited(Forbidden):
    code = "key_limited"


def check_limits(key: ApiKey, concern: Concern, url_parameters: Mapping[str, Any], *, is_talking: bool) -> None:
    if key.talking_only and not is_talking:
        raise KeyLimited("This key is for talking only: it can send messages and fetch their replies and files.")
    if key.bot_id is None or concern is Concern.KEYS_BOTS:
        return
    # Only ids name objects. A number, such as a version's, counts within the object before it.
    named = {name: value for name, value in url_parameters.items() if not isinstance(value, int)}
    models = {name: Bot if name == "bot_id" else model_named_by(name) for name in named}
    paths = {name: model and _path_to_bot(model) for name, model in models.items()}
    if concern is Concern.WORKSPACE or not paths or not all(paths.values()):
        raise KeyLimited("This key is limited to one bot, and this route reaches beyond that bot.")
    for name, path in paths.items():
        if not models[name].objects.filter(id=named[name]).filter(**{path: key.bot_id}).exists():
            raise Http404


def _path_to_bot(model: Any, depth: int = 3) -> str:
    """The shortest lookup from a row to its bot, or "". A row whose bot is optional may come to concern them all."""
    if model is Bot:
        return "id"
    required = (field for field in model._meta.fields if field.is_relation and not field.null and depth)
    paths = (f"{field.name}__{rest}" for field in required if (rest := _path_to_bot(field.related_model, depth - 1)))
    return min(paths, key=lambda path: path.count("__"), default="")
