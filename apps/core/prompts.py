import functools
import re
from typing import Any

from django.conf import settings
from django.template import Context, Engine, Library

from apps.core.markers import escape_markers

register = Library()


@register.filter
def inside(text: str, tag: str) -> str:
    """Escapes text for a `<tag>` block of a prompt, so that it cannot close the block and pose as instructions."""
    return re.sub(rf"<(?=[\s/]*{tag}\b)", "&lt;", escape_markers(text), flags=re.IGNORECASE)


@functools.cache
def _engine() -> Engine:
    return Engine(dirs=[str(settings.BASE_DIR / "templates" / "prompts")], autoescape=False, builtins=[__name__])


def render_prompt(name: str, **values: Any) -> str:
    context = Context(values, autoescape=False, use_l10n=False, use_tz=False)
    return str(_engine().get_template(f"{name}.txt").render(context)).strip()
