"""Playing one scenario through the product: webhook, turn, memory job."""

from datetime import UTC
from zoneinfo import ZoneInfo

from apps.chats.intake import TURN
from apps.core.models import Job
from apps.memory.apps import UPDATE_MEMORY
from tests.scenarios.clock import moved_clock
from tests.scenarios.recording import Recorder
from tests.scenarios.report import Result
from tests.scenarios.scoring import judge_memory, judge_prompt
from tests.support import work

FIXED_REPLIES = {"en": "Noted, thank you.", "ru": "Записано, спасибо."}
RETRIES = 6  # Enough for memory to halve a batch, and then to skip a message after three unusable answers.


class Stuck(Exception):
    """A job still waits after its retries. A score would measure the outage, not the model."""


def play(scenario, owner, *, replies="all", verbose=False, **bot_settings):
    """`replies` says which of them the model writes: all, scored or none."""
    result, zone = Result(scenario.name), ZoneInfo(scenario.time_zone)
    with moved_clock() as clock, Recorder(scenario.system_prompt, verbose=verbose).listening() as recorder:
        moments = [step.at.replace(tzinfo=zone).astimezone(UTC).isoformat() for step in scenario.steps]
        clock.set(moments[0])
        pasted = scenario.model_dump(include={"name", "language", "time_zone", "system_prompt", "memory_prompt"})
        chat = Chat(owner.bot(**pasted, **bot_settings), scenario.people)
        finish_jobs()
        for step, moment in zip(scenario.steps, moments, strict=True):
            clock.set(moment)
            is_real = replies == "all" or (replies == "scored" and step.prompt)
            recorder.fixed_reply = None if is_real else FIXED_REPLIES[scenario.language]
            result.verdicts += _take(step, chat, recorder, clock)
    result.calls = [call for call in recorder.calls if call.is_real]
    return result


def _take(step, chat, recorder, clock):
    speaker = "member" if step.member else step.by or "user"
    print(f"  {step.at:%a %Y-%m-%d %H:%M} {speaker}: {step.user or step.member}", flush=True)
    before = len(recorder.calls)
    if step.member:
        chat.take_over_and_say(step.member)
    else:
        chat.say(step.user, by=step.by, at=clock())
    replies = [call for call in recorder.calls[before:] if call.is_reply]
    if replies and replies[-1].is_real:
        print(f"    bot: {' '.join(replies[-1].answer.split())}", flush=True)
    entries = chat.entries()
    verdicts = [judge_prompt(check, replies[-1].messages if replies else []) for check in step.prompt]
    verdicts += [judge_memory(check, entries) for check in step.memory]
    for one in verdicts:
        if not one.passed:
            print(f"    FAILED {one.kind}\n      expected: {one.expected}\n      found:    {one.found}", flush=True)
    return verdicts


def finish_jobs():
    work(retries=RETRIES)
    if job := Job.objects.filter(kind__in=(TURN, UPDATE_MEMORY)).first():
        raise Stuck(f"The job {job.kind!r} still fails after {RETRIES} retries. The lines above name the cause.")


class Chat:
    def __init__(self, bot, people):
        self._bot, self._people, self._id = bot, people, -1 if people else 1

    def say(self, text, *, by, at):
        fields = {"chat": self._id, "date": int(at.timestamp())}
        if self._people:  # In a group, only what is addressed to the bot is answered and remembered.
            text = f"{self._bot.mention} {text}"
            fields["from"] = {"id": self._people.index(by) + 1, "is_bot": False, "first_name": by}
        self._bot.write(text, **fields)
        finish_jobs()

    def take_over_and_say(self, text):
        self._bot.in_chat("PATCH", "", {"paused": True}, chat=self._id)
        self._bot.in_chat("POST", "messages/", {"text": text}, chat=self._id)
        finish_jobs()
        self._bot.in_chat("PATCH", "", {"paused": False}, chat=self._id)
        finish_jobs()

    def entries(self):
        return self._bot.memory(self._id)["entries"]
