"""What can go wrong, and a seeded plan of when it does."""

import random
import signal
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from tests.chaos.checks import Kill, Outage
from tests.chaos.outside import TROUBLES

SECONDS_BETWEEN = 4
LONGEST_AMBUSH = 20
HANG_SECONDS = 35  # Longer than a lease, and than the workers wait for an answer.
REPLIES = "worker replies"


@dataclass(frozen=True)
class Fault:
    at: float
    act: str  # A method of Saboteur.
    target: str
    machine: int
    seconds: float  # How long it lasts.

    def __str__(self):
        return f"{self.act.replace('_', ' ')} {self.target}".strip()


def plan(seed, seconds, machines, roles):
    """Every kind of fault comes once, in a random order, before any comes again. A short run has them closer."""
    kinds = [("kill", role) for role in roles]
    kinds += [("kill_during_a_send", REPLIES), ("stop_during_a_send", REPLIES), ("stop", "worker background")]
    kinds += [("cut_power", ""), ("empty_redis", ""), ("kill_redis", "")]
    kinds += [("restart_postgres", ""), ("crash_postgres_during_a_send", "")]
    kinds += [("hang_postgres_during_a_send", "")]
    kinds += [(f"make_{service}", trouble) for service in ("telegram", "provider") for trouble in TROUBLES]
    chance, count = random.Random(seed), max(len(kinds), int(seconds / SECONDS_BETWEEN))
    order = [kind for _ in range(0, count, len(kinds)) for kind in chance.sample(kinds, len(kinds))]
    return [
        Fault(seconds * (place + chance.random()) / count, *kind, chance.randint(1, machines), chance.uniform(1, 5))
        for place, kind in enumerate(order[:count])
    ]


class Saboteur:
    def __init__(self, keeper, servers, machines, provider, telegram, clock):
        self._keeper, self._servers, self._machines = keeper, servers, machines
        self._provider, self._telegram, self._clock = provider, telegram, clock
        self._postgres_is_ours = threading.Lock()  # A frozen Postgres would not act on a signal to stop.
        self.kills, self.outages, self.complaints = [], [], []

    def strike(self, fault):
        getattr(self, fault.act)(fault)

    def kill(self, fault):
        self._kill(fault.target, fault.machine, fault.seconds)

    def stop(self, fault):
        self._keeper.hit(f"{fault.target} {fault.machine}", signal.SIGTERM)

    def cut_power(self, fault):
        for role in self._machines.roles:
            self._kill(role, fault.machine, fault.seconds)

    def kill_during_a_send(self, fault):
        self._ambush(fault, lambda machine: self._kill(REPLIES, machine, fault.seconds))

    def stop_during_a_send(self, fault):
        self._ambush(fault, lambda machine: self._keeper.hit(f"{REPLIES} {machine}", signal.SIGTERM))

    def empty_redis(self, _):
        self._servers.tell_redis("FLUSHALL")

    def kill_redis(self, fault):
        self._keeper.hit("Redis", pause=fault.seconds)

    def restart_postgres(self, fault, number=signal.SIGINT):
        began = self._clock()
        with self._postgres_is_ours:
            self._keeper.hit("Postgres", number, pause=fault.seconds)
        while not self._servers.postgres_answers():
            time.sleep(0.2)
        self.outages.append(Outage(began, self._clock()))

    def crash_postgres_during_a_send(self, fault):
        self._ambush(fault, lambda _: self.restart_postgres(fault, signal.SIGQUIT))

    def hang_postgres_during_a_send(self, fault):
        self._ambush(fault, lambda _: self._hang_postgres(HANG_SECONDS + fault.seconds))

    def make_telegram(self, fault):
        self._telegram.spell(fault.target, fault.seconds)

    def make_provider(self, fault):
        self._provider.spell(fault.target, fault.seconds)

    def _hang_postgres(self, seconds):
        with self._postgres_is_ours:
            while not self._servers.postgres_answers():
                time.sleep(0.2)
            began = self._clock()
            with self._keeper.frozen("Postgres"):
                self.complaints += self._machines.complaints_about_a_hang()
                time.sleep(max(began + seconds - self._clock(), 0))
        self.outages.append(Outage(began, self._clock()))

    def _kill(self, role, machine, seconds):
        at = self._clock()
        if self._keeper.hit(f"{role} {machine}", pause=seconds) and role == REPLIES:
            self.kills.append(Kill(machine, at))

    def _ambush(self, fault, act):
        """Acts while Telegram has shown a message and not yet said so; or without one, if none is being sent."""
        senders, sprung = [], threading.Event()

        def hold(machine):
            senders.append(machine)
            sprung.set()
            time.sleep(1)

        self._telegram.ambushes.append(hold)
        if not sprung.wait(LONGEST_AMBUSH):
            with suppress(ValueError):
                self._telegram.ambushes.remove(hold)
        act(senders[0] if senders else fault.machine)
