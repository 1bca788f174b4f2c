"""The public page, and the script that puts it on a site. Neither knows who is visiting."""

import json

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.cache import patch_cache_control
from django.utils.translation import gettext as _
from django.views.decorators.clickjacking import xframe_options_exempt

from apps.assistant import notices
from apps.assistant.menu import menu_of
from apps.webchat.access import VisitorRequest, public
from apps.webchat.intake import LONGEST_MESSAGE

WIDGET_CACHE_SECONDS = 300

# The page shares its origin with the web admin. With Trusted Types and no policy, no text can be turned into markup.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "form-action 'none'; base-uri 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)


@xframe_options_exempt
@public("GET", "HEAD")
def page(request: VisitorRequest) -> HttpResponse:
    bot, theme = request.web_chat.bot, request.GET.get("theme")
    context = {
        "bot": bot,
        "theme": theme if theme in ("light", "dark") else "auto",
        "greeting": bot.greeting or notices.HELLO(bot.language, name=bot.name),
        "storage": notices.STORAGE_IN_BRIEF(bot.language),
        "menu": menu_of(bot),
        "longest": LONGEST_MESSAGE,
    }
    ancestors = " ".join(request.web_chat.sites) or "'none'"
    headers = {"Content-Security-Policy": f"{POLICY}; frame-ancestors {ancestors}", "X-Robots-Tag": "noindex"}
    return HttpResponse(render_to_string("webchat/page.html", context), headers=headers)


@public("GET", "HEAD")
def widget(request: VisitorRequest) -> HttpResponse:
    given = {
        "sites": request.web_chat.sites,
        "title": _("Chat with %(name)s") % {"name": request.web_chat.bot.name},
        "unread": _("New message"),
    }
    script = render_to_string("webchat/widget.js", {"given": json.dumps(given)})
    response = HttpResponse(script, content_type="text/javascript; charset=utf-8")
    patch_cache_control(response, public=True, max_age=WIDGET_CACHE_SECONDS)
    return response
