"""The process that is the product. `__main__` starts it, since Django reads its settings once, from the environment."""

import json
import sys

import django
from django.conf import settings
from django.core.management import call_command

from tests.fakes.telegram import Telegram
from tests.scenarios.report import LEGEND, summary, table
from tests.scenarios.scenario import load


def main(names, replies, verbose):
    django.setup()
    # These import models, which need the setup.
    from apps.core.jobs import heartbeat
    from apps.telegram import rate_limits
    from tests.scenarios.playing import Stuck, play
    from tests.support import Owner

    telegram = Telegram()
    settings.TELEGRAM_API_URL, settings.PUBLIC_URL = telegram.url, "https://bots.example.com"
    # Days pass in seconds here.
    rate_limits.PER_CHAT = rate_limits.PER_GROUP = rate_limits.PER_BOT = rate_limits.Limit(1000, 1)
    call_command("migrate", verbosity=0)
    heartbeat.start()  # It renews every lease of the process, which a slow call would outlive.

    print(f"Replies ({replies}): {settings.REPLY_MODEL}. Memory: {settings.BACKGROUND_MODEL}.", flush=True)
    results = []
    try:
        for name in names:
            print(f"\n{name}", flush=True)
            owner = Owner(f"{name}@example.com", "plus", telegram)
            results.append(play(load(name), owner, replies=replies, verbose=verbose))
            print(f"  {name}: {summary(results[-1])}", flush=True)
    except Stuck as stuck:
        sys.exit(f"Stopped in {name}. {stuck}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        if results:
            print(f"\n{table(results)}\n\n{LEGEND}", flush=True)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
