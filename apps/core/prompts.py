import functools
from typing import Any

from django.conf import settings
from django.template import Context, Engine


@functools.cache
def _engine() -> Engine:
    return Engine(dirs=[str(settings.BASE_DIR / "templates" / "prompts")], autoescape=False)


def render_prompt(name: str, **values: Any) -> str:
    context = Context(values, autoescape=False, use_l10n=False, use_tz=False)
    return str(_engine().get_template(f"{name}.txt").render(context)).strip()
