"""A page's forms, as a browser would send them."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin


@dataclass
class Form:
    address: str
    values: dict = field(default_factory=dict)
    editable: dict = field(default_factory=dict)  # The type of each control that a user can change.
    buttons: dict = field(default_factory=dict)

    def send(self, browser, *, follow=True, headers=None, **changes):
        return browser.post(self.address, self.values | changes, follow=follow, headers=headers)


class _Forms(HTMLParser):
    def __init__(self, address):
        super().__init__()
        self.address, self.found, self._form, self._name = address, [], None, None

    def handle_starttag(self, tag, attributes):
        attrs, form = dict(attributes), self._form
        if tag == "form" and attrs.get("method") == "post":
            self._form = Form(urljoin(self.address, attrs.get("action", "")).partition("#")[0])
            self.found.append(self._form)
        elif self._name and tag == "option" and ("selected" in attrs or not form.values[self._name]):
            form.values[self._name] = [attrs["value"]]
        elif form and (name := attrs.get("name")):
            kind = attrs.get("type", "text") if tag == "input" else tag
            if kind == "button":
                form.buttons[name] = attrs.get("value", "")
                return
            if kind != "hidden":
                form.editable[name] = kind
            if tag != "input":
                self._name, form.values[name] = name, [""] * (tag == "textarea")
            elif kind not in ("checkbox", "radio", "file") or "checked" in attrs:
                form.values.setdefault(name, []).append(attrs.get("value", "on" if "checked" in attrs else ""))

    def handle_data(self, data):
        if self.lasttag == "textarea" and self._name:
            self._form.values[self._name] = [data.removeprefix("\n")]

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._name = None
        if tag == "form":
            self._form = None


def forms_of(page):
    parser = _Forms(page.wsgi_request.get_full_path())
    parser.feed(page.text)
    return parser.found


def form_with(page, name):
    return next(form for form in forms_of(page) if name in form.values or name in form.buttons)


def agree(browser, page):
    """Answers yes to the question about how many chats get a broadcast."""
    form = form_with(page, "confirmed")
    return form.send(browser, **form.buttons)
