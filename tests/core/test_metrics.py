"""What an operator's Prometheus and log service get."""

import os
import socket
import subprocess
import sys
from collections import Counter
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db.models.functions import Now
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from apps.core import counters
from apps.core.jobs.leases import claim
from apps.core.models import Job
from tests.fakes.provider import Fail, Say
from tests.faults import broken, refusing
from tests.support import routine, work

TOKEN = "a-long-random-word"


def ask(token=TOKEN):
    return Client().get("/metrics", headers={"Authorization": f"Bearer {token}"})


def scrape():
    samples = (sample for family in text_string_to_metric_families(ask().text) for sample in family.samples)
    return Counter({" ".join([one.name.removeprefix("remembot_"), *one.labels.values()]): one.value for one in samples})


@pytest.fixture
def before(service, settings):
    """Earlier tests have counted in this process too."""
    settings.METRICS_TOKEN = TOKEN
    return scrape()


def test_metrics_need_the_token_and_are_off_without_one(before, settings):
    assert [ask(token).status_code for token in (TOKEN, "", "wrong", "é", f"{TOKEN}x")] == [200, 401, 401, 401, 401]
    assert Client().get("/metrics", {"token": TOKEN}).status_code == 401
    settings.METRICS_TOKEN = ""
    assert ask("").status_code == 404


def test_queue_shows_its_depth_and_the_age_of_what_no_worker_has_taken(before, bot):
    cache.delete("worker:replies")
    for chat in range(1, 6):
        bot.write("hi", chat=chat)
    running, waiting, parked, old, _ = Job.objects.filter(kind="turn").order_by("id").values_list("id", flat=True)
    for job, seconds in ((running, -900), (waiting, 900), (parked, -900), (old, -100)):
        Job.objects.filter(id=job).update(run_at=Now() + timedelta(seconds=seconds), parked=job == parked)
    lease = claim(running)
    now = scrape()
    assert [now[f"jobs replies {state}"] for state in ("due", "running", "waiting", "parked")] == [2, 1, 1, 1]
    assert (now["parked_jobs turn"], now["queue_served replies"], now["queue_age_seconds background"]) == (1, 0, 0)
    assert 100 <= now["queue_age_seconds replies"] < 900

    lease.finish(more=True)  # A long job's next step has only just come due.
    assert scrape()["queue_age_seconds replies"] < 900


def test_cached_tokens_are_counted_as_a_part_of_the_input(before, bot, model):
    details = {"cached_tokens": 800, "cache_write_tokens": 100}
    model.next("reply", Say("Hello", usage={"prompt_tokens": 1000, "prompt_tokens_details": details}))
    bot.ask("hi")
    added = scrape() - before
    series = ("tokens_total input", "cache_tokens_total read", "cache_tokens_total write")
    assert [added[f"{name} operator reply"] for name in series] == [1000, 800, 100]


def test_replies_and_tokens_are_counted_once(before, keeper, owner):
    keeper.ask("Name=Zanzibar")
    keeper.ask("late", date=keeper.account.update()["message"]["date"] - 400)
    keeper.ask("/help")
    for _ in range(2):
        routine("chats.activity.count_everywhere")
    added = scrape() - before
    assert [added[f"reply_seconds_bucket {bound}"] for bound in ("300.0", "900.0", "+Inf")] == [1, 2, 2]
    assert (added["reply_seconds_count"], added["reply_seconds_sum"] >= 400) == (2, True)
    (billed,) = [row for row in owner.call("GET", "usage/")["results"] if row["purpose"] == "reply"]
    for direction in ("input", "output"):
        assert added[f"tokens_total {direction} operator reply"] == billed[f"{direction}_tokens"] > 0
    assert added["model_calls_total operator ok reply"] == 2
    assert not any(text in ask().text for text in ("Zanzibar", keeper.id, str(owner.member.workspace_id)))


@pytest.mark.crashes
def test_errors_are_counted_by_cause_and_logged_with_their_ids(before, keeper, owner, model, log):
    with refusing("memory_entry", "value = 'Zanzibar'"):
        keeper.ask("Name=Zanzibar")
        work(retries=10)
    with broken("chats_activity"):
        answer = owner.api("GET", f"bots/{keeper.id}/activity/")
    model.next("reply", Fail(401, {"message": "Incorrect API key"}))
    keeper.ask("hi", chat=2)

    added = scrape() - before
    assert (added["errors_total IntegrityError memory"], added["errors_total ProgrammingError web"]) == (8, 1)
    assert (added["model_calls_total operator model_key reply"], added["problems_total reply model_key"]) == (1, 1)
    job, request = log.lines[0], log.lines[8]
    workspace, chat = str(owner.member.workspace_id), keeper.chat()["id"]
    assert (job["job"], job["workspace"], job["subject"]) == ("memory", workspace, chat)
    assert (request["request"], request["bot"], request["workspace"]) == (answer["X-Request-ID"], keeper.id, workspace)


def test_counts_of_other_processes_are_added(before):
    code = "from apps.core.counters import ERRORS; ERRORS.add('elsewhere', 'Oops')"
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "config.settings"}
    others = [subprocess.Popen([sys.executable, "-c", code], env=env) for _ in range(2)]
    assert [other.wait() for other in others] == [0, 0]
    assert scrape()["errors_total Oops elsewhere"] == 2


def test_counts_wait_out_redis_and_the_queues_are_still_shown(before, settings):
    working = settings.REDIS_URL
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.REDIS_URL = f"redis://127.0.0.1:{deaf.getsockname()[1]}"
        counters.ERRORS.add("meanwhile", "Oops")
        during = scrape()
    assert (during["server_up redis"], during["server_up postgres"], "jobs replies due" in during) == (0, 1, True)
    settings.REDIS_URL = working
    assert scrape()["errors_total Oops meanwhile"] == 1
