"""The owners' guide, which is Markdown in docs/owners, served as Help."""

import functools
import itertools
import re
from dataclasses import dataclass

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language
from django.views.decorators.http import require_safe
from markdown_it import MarkdownIt

from apps.dashboard.public import show

FOLDER = settings.BASE_DIR / "docs" / "owners"
CONTENTS = "README"

_LINK_TO_A_PAGE = re.compile(r"([\w-]+)\.md(#.*)?")


@dataclass(frozen=True)
class HelpPage:
    name: str
    title: str
    html: SafeString
    linked: tuple[str, ...]  # The names of the pages that it links to, in order.

    def get_absolute_url(self) -> str:
        return _address_of(self.name)


@require_safe
def help_page(request: HttpRequest, name: str = CONTENTS) -> HttpResponseBase:
    pages = pages_in(get_language())
    if name not in pages:
        raise Http404
    return show(request, "help", {"shown": pages[name], "contents": [pages[one] for one in pages[CONTENTS].linked]})


@functools.cache
def pages_in(language: str) -> dict[str, HelpPage]:
    files = (FOLDER / language).glob("*.md")
    return {file.stem: _rendered(file.stem, file.read_text(encoding="utf-8")) for file in files}


def _rendered(name: str, markdown: str) -> HelpPage:
    parser = MarkdownIt("js-default")
    tokens, linked = parser.parse(markdown), []
    for token, following in itertools.pairwise(tokens):
        if token.type == "heading_open":  # As code hosts name them, so that one link works there and here.
            token.attrs["id"] = re.sub(r"[^\w -]", "", following.content.lower()).replace(" ", "-")
        for link in (one for one in token.children or () if one.type == "link_open"):
            if target := _LINK_TO_A_PAGE.fullmatch(str(link.attrs["href"])):
                link.attrs["href"] = _address_of(target[1]) + (target[2] or "")
                linked.append(target[1])
    html = mark_safe(parser.renderer.render(tokens, parser.options, {}))
    return HelpPage(name, tokens[1].content, html, tuple(dict.fromkeys(linked)))


def _address_of(name: str) -> str:
    return reverse("help") if name == CONTENTS else reverse("help", args=[name])
