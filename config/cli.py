"""The `remembot` command."""

import os
import sys
import textwrap

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

from apps.assistant.vault import client as vault_client
from config import environment


def main() -> None:
    if sys.argv[1:2] == ["vault"]:  # `remembot vault` runs on an owner's computer, with no database and no settings.
        vault_client.main(sys.argv[2:], "remembot vault")
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    try:
        environment.load()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(_overview())
        return
    try:
        execute_from_command_line(["remembot", *sys.argv[1:]])
    except ImproperlyConfigured:
        if os.environ.get("DATABASE_URL"):
            raise
        sys.exit(
            f"Remembot is not running in {environment.home().path}. Start it with `remembot up` (`./dev up` in a "
            "checkout), or point REMEMBOT_HOME or DATABASE_URL at the one you mean."
        )


def _overview() -> str:
    django.setup()
    own = {name: app for name, app in get_commands().items() if app.startswith("apps.")}
    about = {name: load_command_class(app, name).help for name, app in own.items()}
    about["vault"] = (vault_client.__doc__ or "").splitlines()[0]
    lines = [
        textwrap.fill(text, 100, initial_indent=f"  {name:15}", subsequent_indent=" " * 17)
        for name, text in sorted(about.items())
    ]
    closing = "`remembot COMMAND --help` gives a command's options. `remembot help` also lists Django's commands."
    return "\n".join(["Usage: remembot COMMAND [OPTIONS]. To start everything: remembot up", "", *lines, "", closing])


if __name__ == "__main__":
    main()
