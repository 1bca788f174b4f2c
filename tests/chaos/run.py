"""One chaos run: start everything, write while things break, wait for the end, and judge."""

import random
import time
from collections import Counter, deque
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread

import httpx2

from tests.chaos import checks, faults
from tests.chaos.machines import Machines
from tests.chaos.outside import MEMORY_PROMPT, USUAL_TROUBLE, TroubledProvider, TroubledTelegram
from tests.chaos.servers import Servers
from tests.chaos.users import User

BOTS = 4
MESSAGES_PER_CHAT = 20
FEWEST_CHATS = 25  # A killed worker holds up a few for half a minute, and the rest must go on.
LONGEST_SILENCE = 150  # Longer than a lease and the longest wait between two tries, on a busy machine.


class Script:
    """The plan's time. It crawls while nothing is sent, or on a slow machine most faults would find nothing to hit."""

    def __init__(self, clock, last_send):
        self._clock, self._last_send, self._read_at, self._now = clock, last_send, clock(), 0

    def now(self):
        before, self._read_at = self._read_at, self._clock()
        self._now += (self._read_at - before) * (1 if self._read_at - self._last_send() < 1 else 0.25)
        return self._now


class Run:
    def __init__(self, options, keeper, folder, sockets):
        self._options, self._keeper, self._born = options, keeper, time.monotonic()
        self._provider = TroubledProvider(options.seed, self.clock)
        self._telegram = TroubledTelegram(options.seed, self.clock)
        servers = Servers(keeper, folder, sockets, pooled=not options.direct)
        outside = (self._provider, self._telegram)
        self._machines = Machines(keeper, folder, servers, *outside, count=options.sets, polling=options.polling)
        self._saboteur = faults.Saboteur(keeper, servers, self._machines, *outside, self.clock)
        self._struck, self._remembered = Counter(), {}

    def clock(self):
        return time.monotonic() - self._born

    def say(self, text):
        print(f"{self.clock():6.1f} s  {text}", flush=True)

    def perform(self):
        """Returns the complaints."""
        self._machines.start()
        self._accounts = [self._new_bot() for _ in range(BOTS)]
        chats = range(1, max(FEWEST_CHATS, self._options.messages // MESSAGES_PER_CHAT) + 1)
        self._users = [User(chat, self._accounts[chat % BOTS], self._machines, self._options.seed) for chat in chats]
        self.say(f"writing {self._options.messages} messages into {len(chats)} chats")
        self._write_and_break()
        self.say("nothing more breaks; waiting for the rest of the work")
        self._tend_until((settling := _in_background(self._settle)).done)
        settling.result()
        self._sum_up()
        return self._complaints()

    def _new_bot(self):
        account = self._telegram.new_account()
        body = {"name": "Chaos", "system_prompt": "Hi", "memory_prompt": MEMORY_PROMPT, "telegram_token": account.token}
        account.bot_id = self._machines.call("POST", "bots/", body)["id"]
        return account

    def _write_and_break(self):
        options, chance = self._options, random.Random(self._options.seed)
        script = Script(self.clock, lambda: self._telegram.last_send)
        numbers, striking = deque(range(1, options.messages + 1)), []
        planned = deque(faults.plan(options.seed, options.messages / options.rate, options.sets, self._machines.roles))

        def step():
            now = script.now()
            while numbers and numbers[0] / options.rate <= now:
                chance.choice(self._users).write(numbers.popleft())
            while planned and planned[0].at <= now:
                self.say(fault := planned.popleft())
                self._struck[fault.act] += 1
                striking.append(_in_background(self._saboteur.strike, fault))
            return not numbers and not planned and all(strike.done() for strike in striking)

        self._provider.usual_trouble = self._telegram.usual_trouble = USUAL_TROUBLE
        self._tend_until(step)
        self._provider.usual_trouble = self._telegram.usual_trouble = 0
        for strike in striking:
            strike.result()

    def _tend_until(self, done):
        while not done():
            self._keeper.tend()
            time.sleep(0.02)

    def _settle(self):
        """Until all is done, or nothing has moved for too long."""
        left, moved_at = None, self.clock()
        while left != 0 and self.clock() - moved_at < LONGEST_SILENCE:
            time.sleep(2)
            with suppress(httpx2.HTTPError):  # The web server may still be starting.
                if left != (left := sum(checks.awaited(self._chat_of(user)) for user in self._users) or self._undone()):
                    moved_at = self.clock()
        self._undone()

    def _undone(self):
        """Reads every memory. Counts what they lack, and the replies that a dead worker's heir has yet to send."""
        left = 0
        for account in self._accounts:
            for chat in self._machines.listed(f"bots/{account.bot_id}/chats/"):
                memory = self._machines.call("GET", f"chats/{chat['id']}/memory/")
                self._remembered[int(chat["external_id"])] = checks.numbers_in(memory["text"])
                left += sum(
                    one["delivery"] == "pending" for one in self._machines.listed(f"chats/{chat['id']}/messages/")
                )
        return left + sum(len(set(user.written) - set(self._remembered.get(user.chat, ()))) for user in self._users)

    def _chat_of(self, user):
        sends = list(self._telegram.sends[user.chat])
        return checks.Chat(user.acknowledged, sends, self._remembered.get(user.chat, []))

    def _complaints(self):
        found = [f"{name} ended by itself" for name in self._keeper.unprovoked] + self._saboteur.complaints
        for user in self._users:
            chat = self._chat_of(user)
            its_own = checks.complaints(chat, self._saboteur.kills, self._saboteur.outages)
            if refused := sorted(set(user.written) - set(chat.acknowledged)):
                its_own.append(f"never acknowledged: {checks.written(refused)}")
            found += [f"chat {user.chat}: {complaint}" for complaint in its_own]
        if conflicts := sum(account.conflicts for account in self._accounts):
            found.append(f"pollers cut each other's polls short {conflicts} times")
        return found

    def _sum_up(self):
        chats = [self._chat_of(user) for user in self._users]
        fates = Counter(send.fate.value for chat in chats for send in chat.sends)
        figures = {
            "Messages acknowledged": sum(len(chat.acknowledged) for chat in chats),
            "Updates posted again": sum(user.deliveries["again"] for user in self._users),
            "Faults": self._struck.total(),
            "Replies workers killed": len(self._saboteur.kills),
            "Starts refused while a server was down": self._keeper.refused_starts,
            "Telegram was": _counted(self._telegram.met),
            "The provider was": _counted(self._provider.met),
            "Sends": _counted(fates),
            "Sends by machine": _counted(Counter(send.machine for chat in chats for send in chat.sends)),
            "Sends repeated": sum(len(checks.repeats(chat)) for chat in chats),
            "Seconds": round(self.clock()),
        }
        print("", *(f"{name}: {value}" for name, value in figures.items()), sep="\n")


def _counted(counter):
    return "; ".join(f"{name} ({count})" for name, count in sorted(counter.items())) or "none"


def _in_background(work, *arguments):
    """In a thread that does not keep an interrupted run from ending, as a pool's would."""
    future = Future()

    def run():
        try:
            future.set_result(work(*arguments))
        except Exception as error:  # noqa: BLE001
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
