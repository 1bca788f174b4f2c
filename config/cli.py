"""The `remembot` command."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from config import environment, vault_folder


def main() -> None:
    if sys.argv[1:2] == ["vault"]:  # It runs on an owner's computer, with no database and no settings.
        vault_folder.main(sys.argv[2:], "remembot vault")
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    try:
        environment.load()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    try:
        execute_from_command_line(["remembot", *sys.argv[1:]])
    except ImproperlyConfigured:
        if os.environ.get("DATABASE_URL"):
            raise
        sys.exit(
            f"Remembot is not running in {environment.home().path}. Start it with `remembot up` (`./dev up` in a "
            "checkout), or point REMEMBOT_HOME or DATABASE_URL at the one you mean."
        )


if __name__ == "__main__":
    main()
