"""Telegram and the model provider on a bad day. Both keep the evidence that the checks need."""

import itertools
import random
import re
import time
from collections import Counter, defaultdict, deque
from dataclasses import replace

from tests.chaos.checks import Fate, Part, Send, numbers_in, written
from tests.fakes.provider import Fail, Provider, Say, words_in
from tests.fakes.telegram import HANG_UP, Refuse, Telegram

MEMORY_PROMPT = "Keep a card:\n---\nSeen: <the number of every message so far>"
TROUBLES = ("slow", "failing", "rate-limited", "hanging up")
USUAL_TROUBLE = 0.02  # The share of calls that meet each trouble outside its spell.
LONG_REPLIES = 0.1
FILLER = "and so on " * 300  # Two of these do not fit into one Telegram message.


class Troubled:
    """During a spell, most calls meet its trouble."""

    def __init__(self, seed, clock):
        super().__init__()
        self._random, self._clock, self._spells = random.Random(seed), clock, {}
        self.usual_trouble, self.met = 0, Counter()

    def spell(self, trouble, seconds):
        self._spells[trouble] = self._clock() + seconds

    def _trouble(self):
        for trouble in TROUBLES:
            if self._random.random() < (0.7 if self._clock() < self._spells.get(trouble, 0) else self.usual_trouble):
                self.met[trouble] += 1
                return trouble
        return None


class TroubledTelegram(Troubled, Telegram):
    def reset(self):
        super().reset()
        self.sends, self.last_send = defaultdict(list), 0  # By chat; when one was last tried.
        self.ambushes = deque()  # Each is called with the sender's machine, between showing a message and answering.

    def url_for(self, machine):
        return f"{self.url}/{machine}"

    def handle(self, request, params):
        machine, request.path = re.fullmatch(r"/(\d+)(/.*)", request.path).groups()
        request.machine = int(machine)
        super().handle(request, params)

    def _result(self, account, method, params, request):
        trouble = self._trouble() if method in ("sendMessage", "getUpdates") else None
        if method == "sendMessage":
            self.last_send = self._clock()
        if trouble == "failing":
            return Refuse(self._random.choice((500, 502)), "Bad Gateway")
        if trouble == "rate-limited":
            return Refuse(429, "Too Many Requests", {"retry_after": self._random.randint(1, 3)})
        result = super()._result(account, method, params, request)
        if method != "sendMessage" or isinstance(result, Refuse):
            self._linger(trouble)
            return HANG_UP if trouble == "hanging up" else result
        fate = self._random.choice((Fate.SHOWN_UNCONFIRMED, Fate.CUT_OFF)) if trouble == "hanging up" else Fate.SHOWN
        sends = self.sends[params["chat_id"]]
        sends.append(send := Send(params["text"], request.machine, self._clock(), self._clock(), fate))
        try:
            ambush = self.ambushes.popleft()
        except IndexError:
            self._linger(trouble)
        else:
            ambush(request.machine)
        sends[sends.index(send)] = replace(send, ended=self._clock())
        return result if fate is Fate.SHOWN else HANG_UP

    def _linger(self, trouble):
        time.sleep(self._random.uniform(1, 4) if trouble == "slow" else 0)


class TroubledProvider(Troubled, Provider):
    """A reply names the messages that it answers, and memory is the list of those that it was given."""

    def reset(self):
        super().reset()
        self._replies = itertools.count(1)
        self.always("reply", self._reply)
        self.always("memory", self._remember)

    def handle(self, request, body):
        match self._trouble():
            case "failing":
                return self._fail(request, Fail(self._random.choice((500, 503))))
            case "rate-limited":
                return self._fail(request, Fail(429, {"type": "rate_limit_exceeded"}, {"Retry-After": 2}))
            case "hanging up" if body.get("stream"):
                return self._stream(request, Say("", finish=None), "Half an answ", {})
            case "hanging up":
                return request.hang_up()
            case "slow":
                time.sleep(self._random.uniform(2, 6))
        return super().handle(request, body)

    def _reply(self, call):
        new = itertools.takewhile(lambda message: message["role"] == "user", reversed(call.messages))
        said = " ".join(map(words_in, reversed(list(new))))
        answers = tuple(numbers_in(said.rpartition("⟦/system⟧")[2]))  # A block before it holds the memory's numbers.
        reply, parts = next(self._replies), 2 if self._random.random() < LONG_REPLIES else 1
        texts = [f"{Part(reply, n, parts, answers)} {FILLER * (parts > 1)}".strip() for n in range(1, parts + 1)]
        return Say("\n\n".join(texts), seconds=self._random.uniform(0, 0.6))

    def _remember(self, call):
        known = re.search(r"^MEMORY\nSeen.*", call.last, re.MULTILINE)
        seen = numbers_in(" ".join([known[0] if known else "", *call.numbered.values()]))
        entry = {"label": "Seen", "value": written(seen), "sources": list(call.numbered)}
        return Say({"set": [entry], "remove": []}, seconds=self._random.uniform(0, 0.6))
