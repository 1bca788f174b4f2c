from argparse import ArgumentParser, ArgumentTypeError
from datetime import UTC, datetime
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.utils import timezone
from django_scopes import scopes_disabled

from apps.core.files import StorageIsDown
from apps.ops.backups.files import store_held_files
from apps.ops.backups.standby import go_live
from apps.ops.home_lock import database_of
from apps.ops.supervisor import stoppable
from config import environment


class Command(BaseCommand):
    help = "Makes a restored copy the live one: it takes over the bots, and starts to send. Stop the original first."
    requires_system_checks = ["remembot"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--stopped-at",
            type=_moment,
            metavar="TIME",
            help="when the original stopped, such as 2027-01-31T09:30 (UTC), or now. What was due since is sent, and "
            "what was due before is not (default: an hour ago)",
        )

    def handle(self, *, stopped_at: datetime | None, **_: Any) -> None:
        home = environment.home()
        with stoppable("Stopped. Run this again."), database_of(home), scopes_disabled():
            try:
                store_held_files(home)
            except StorageIsDown:
                raise CommandError("The bucket failed. Check the S3_ settings, and run this again.") from None
            done = go_live(stopped_at=stopped_at)
        if done is None:
            self.stdout.write("This installation is live already.")
            return
        say = self.stdout.write
        say("This installation is now the live one. It needs no restart. If it is stopped, start it.")
        say(f"The original is taken to have stopped at {done.stopped_at:%F %R} UTC. What was due since then is sent.")
        say(f"Bots that move here: {done.bots}. `remembot doctor` shows whether they have.")
        say(f"Jobs from the backup that go on: {done.jobs}.")
        say(f"Messages from the backup that are now sent or answered: {done.resumed_messages}.")
        if done.skipped_messages or done.skipped_timers:
            say(f"Left to the original: {done.skipped_messages} such messages, and {done.skipped_timers} scheduled.")
            say("The replies and one-off reminders among them can still be sent from each bot's Health page.")


def _moment(text: str) -> datetime:
    try:
        moment = timezone.now() if text == "now" else datetime.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a time. Write it like 2027-01-31T09:30, in UTC.") from None
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    if moment > timezone.now():
        raise ArgumentTypeError(f"{text} is in the future. Give it in UTC, or with its offset, as in 09:30+03:00.")
    return moment
