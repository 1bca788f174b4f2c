"""What is sent to Celery's queues in Redis, and when."""

import time
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db.models import F

from apps.core.jobs import broker, heartbeat
from apps.core.jobs.beat import RoutineScheduler
from apps.core.jobs.broker import BACKLOG, ROUTINES, queue_length
from apps.core.jobs.dispatch import MOST_UNCLAIMED, dispatch, pool_size
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.kinds import kinds, routines
from apps.core.jobs.leases import claim
from apps.core.jobs.sweeper import sweep
from apps.core.models import Job
from apps.core.redis_client import shared_redis
from config.celery import app

pytestmark = pytest.mark.usefixtures("service")

FLOODING, QUIET = uuid4(), uuid4()


def add_turns(workspace_id, count=1, **options):
    subjects = [uuid4() for _ in range(count)]
    for subject in subjects:
        enqueue("turn", subject, workspace_id, **options)
    return [Job.objects.get(subject=subject).id for subject in subjects]


def take(queue="replies"):
    """The next message's task and arguments, as a worker would get them."""
    with app.connection_for_read() as connection:
        message = connection.default_channel.basic_get(queue, no_ack=True)
    return message and (message.headers["task"], *message.decode()[0])


def a_minute_passes():
    Job.objects.update(sent_at=F("sent_at") - timedelta(minutes=1), run_at=F("run_at") - timedelta(minutes=1))


def test_every_kind_of_job_and_every_routine_is_a_named_task():
    import apps.core.jobs.tasks  # noqa: F401

    assert {*(f"remembot.{kind}" for kind in kinds), *routines} <= set(app.tasks)


def test_job_is_sent_once_however_often_it_is_enqueued():
    [job_id] = add_turns(QUIET)
    enqueue("turn", Job.objects.get().subject, QUIET)
    assert [take(), take()] == [("remembot.turn", job_id), None]


def test_another_workspaces_job_does_not_stand_behind_a_flood():
    flood, quiet = add_turns(FLOODING, 30), add_turns(QUIET)
    assert [job_id for _, job_id in iter(take, None)] == flood[:MOST_UNCLAIMED] + quiet


def test_each_claim_sends_the_next_job_until_a_fifth_of_the_threads_is_left(settings):
    settings.QUEUE_THREADS = settings.QUEUE_THREADS | {"replies": 10}
    flood = add_turns(FLOODING, 12)
    running = [claim(job_id) for _, job_id in iter(take, None)]
    assert [lease.job_id for lease in running] == flood[:8]
    assert add_turns(QUIET) == [take()[1]]
    running[0].finish(more=False)
    sweep()
    assert [take(), take()] == [("remembot.turn", flood[8]), None]


def claim_all(queue="replies"):
    return [claim(job_id) for _, job_id in iter(lambda: take(queue), None)]


def test_each_busy_workspace_leaves_threads_for_the_next(settings):
    settings.QUEUE_THREADS, held = settings.QUEUE_THREADS | {"replies": 30}, []
    for _ in range(4):
        add_turns(uuid4(), 30)
        held.append(len(claim_all()))
    assert held == [24, 5, 1, 1]


def test_ten_workspaces_whose_jobs_hang_leave_a_worker_threads_for_another():
    held = 0
    for workspace_id in [uuid4() for _ in range(10)]:
        Job.objects.bulk_create(
            Job(workspace_id=workspace_id, kind="memory", subject=uuid4(), queue="background") for _ in range(170)
        )
        dispatch(workspace_id, "background")
        held += len(claim_all("background"))
    assert 200 < held < pool_size("background")


def test_a_second_worker_doubles_the_threads_and_one_that_was_replaced_does_not(settings, monkeypatch):
    settings.QUEUE_THREADS = settings.QUEUE_THREADS | {"replies": 5}
    monkeypatch.setattr(broker, "_worker_counts", {})
    monkeypatch.setattr(broker, "SECONDS_BETWEEN_COUNTS", 0)
    shared_redis().zadd("workers:replies", {"dead": 1})
    for name, age in (("first", 60), ("second", 60), ("new", 0)):
        monkeypatch.setattr(broker, "_this_worker", name)
        monkeypatch.setattr(broker, "_started_at", time.monotonic() - age)
        heartbeat.beat("replies")
    add_turns(FLOODING, 12)
    assert len(claim_all()) == 8


def test_freed_thread_goes_to_the_kind_of_job_that_has_fewest(settings):
    settings.QUEUE_THREADS = settings.QUEUE_THREADS | {"background": 5}
    for kind in ["summary"] * 10 + ["memory"]:
        enqueue(kind, uuid4(), FLOODING)
    first = claim_all("background")
    for lease in first[:2]:
        lease.finish(more=False)
    sweep()
    assert "memory" in [lease.kind for lease in first + claim_all("background")]


def test_job_with_more_work_goes_to_the_end_of_its_workspaces_line():
    first, *others = add_turns(FLOODING, 10)
    claim(take()[1]).finish(more=True)
    assert [claim(job_id).job_id for _, job_id in iter(take, None)] == [*others, first]


def test_sweeps_and_delayed_jobs_pile_nothing_up_while_no_worker_takes_messages():
    add_turns(FLOODING, 30)
    add_turns(FLOODING, 30, delay=1)
    for _ in range(5):
        a_minute_passes()
        sweep()
    assert (queue_length("replies"), queue_length(ROUTINES)) == (MOST_UNCLAIMED, BACKLOG)


def test_beat_holds_routines_back_while_no_worker_takes_them_and_skips_none(monkeypatch):
    monkeypatch.setattr("apps.core.jobs.beat.SECONDS_BETWEEN_CHECKS", 0)
    beat = RoutineScheduler(app)
    for entry in beat.schedule.values():
        entry.last_run_at -= timedelta(days=1)
    sent = []
    for _ in range(len(routines) // BACKLOG + 1):
        for _ in range(100):
            beat.tick()
        assert queue_length(ROUTINES) <= BACKLOG
        sent += [task for (task,) in iter(lambda: take(ROUTINES), None)]
    assert set(sent) == set(routines)


def test_job_is_sent_again_after_redis_is_emptied():
    [job_id] = add_turns(QUIET)
    shared_redis().flushdb()
    assert sweep() == 0  # A worker may be about to claim it.
    a_minute_passes()
    assert (sweep(), take()) == (1, ("remembot.turn", job_id))


def test_message_that_died_with_its_worker_is_sent_again_though_the_queue_is_never_empty():
    [lost] = add_turns(QUIET)
    take()
    a_minute_passes()
    _, waiting = add_turns(FLOODING, 2)
    claim(take()[1])
    sweep()
    assert [job_id for _, job_id in iter(take, None)] == [waiting, lost]


def test_delayed_job_is_sent_when_its_time_has_come():
    [job_id] = add_turns(QUIET, delay=20)
    assert (sweep(), take(), take(ROUTINES)) == (0, None, ("remembot.dispatch", QUIET, "replies"))
    a_minute_passes()
    assert (sweep(), take()) == (1, ("remembot.turn", job_id))


def test_redis_that_is_down_loses_no_job_and_is_not_tried_for_each(monkeypatch):
    tries = []

    def refuse(*arguments, **options):
        tries.append(arguments)
        raise ConnectionRefusedError

    with monkeypatch.context() as outage:
        outage.setattr(broker, "_paused_until", 0.0)
        outage.setattr(app, "send_task", refuse)
        jobs = add_turns(QUIET, 2)
    a_minute_passes()
    sweep()
    assert (len(tries), sorted(job_id for _, job_id in iter(take, None))) == (1, jobs)
