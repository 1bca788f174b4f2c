"""Finding out whether a model's chat template keeps a system message that is not the first.

Some templates drop it in silence, and the chat's memory with it, so no refusal would ever tell. The provider's count
of the prompt's tokens does: it is lower with the text in such a message than with the same text in the user's.
"""

import logging
import threading
import time

from apps.llm.dialects import Dialect
from apps.llm.errors import ModelError
from apps.llm.layout import LateSystem
from apps.llm.probing import ask_briefly
from apps.llm.routes import Route

logger = logging.getLogger(__name__)

AGAIN_AFTER = 15 * 60  # Seconds. A local server can be given another model under the same name.
SECONDS = 60
FILLER_TOKENS = 80
_FILLER = " ".join(["word"] * FILLER_TOKENS)
_MESSAGES = [
    {"role": "system", "content": f"This is a test of the chat template. {_FILLER}"},
    {"role": "user", "content": "Hello."},
    {"role": "assistant", "content": "Hello."},
    {"role": "system", "content": _FILLER},
    {"role": "user", "content": "Say OK."},
]

found: dict[Route, LateSystem] = {}
asked_at: dict[Route, float] = {}
_lock = threading.Lock()


def late_system_of(route: Route) -> LateSystem:
    """Never waits. Until the probe has answered, the text joins the first message, which every model reads."""
    if route.own_key:  # An owner should not pay for probes, and this form needs none.
        return "in_user"
    with _lock:
        if time.monotonic() - asked_at.get(route, -float("inf")) > AGAIN_AFTER:
            asked_at[route] = time.monotonic()
            threading.Thread(target=_learn, args=[route], name="template-probe", daemon=True).start()
    return found.get(route, "in_first")


def learn_now(route: Route) -> None:
    """For a caller that can wait. Raises ModelError."""
    found[route], asked_at[route] = probe(route), time.monotonic()


def probe(route: Route) -> LateSystem:
    """Makes two small calls, which no workspace pays for. Raises ModelError if the provider takes neither form."""
    in_user = _prompt_tokens(route, "in_user")
    try:
        in_place = _prompt_tokens(route, "in_place")
    except ModelError:  # A template's refusal may come with any status.
        return "in_user"
    return "in_place" if in_user and in_place > in_user - FILLER_TOKENS // 2 else "in_user"


def _learn(route: Route) -> None:
    try:
        found[route] = probe(route)
    except ModelError as error:
        logger.info("The chat template of %s could not be tried: %s", route.model, error.cause)


def _prompt_tokens(route: Route, where: LateSystem) -> int:
    return ask_briefly(route, Dialect(late_system=where), _MESSAGES, seconds=SECONDS).input_tokens
