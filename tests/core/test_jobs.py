from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from django.db.models.functions import Now

from apps.core.database import fetch, release_connection
from apps.core.jobs import heartbeat
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.kinds import Kind, kinds
from apps.core.jobs.leases import LeaseLost, RetryLater, backoff, claim
from apps.core.jobs.sweeper import sweep
from apps.core.models import Job
from tests.support import at_once, work

WORKSPACE, SUBJECT = uuid4(), uuid4()
steps = []


def handler(lease):
    return steps.pop(0)(lease)


def fail(error):
    def step(_):
        raise error

    return step


@pytest.fixture
def job(service, monkeypatch):
    steps.clear()
    monkeypatch.setitem(kinds, "test", Kind(f"{__name__}.handler", "background", 60))
    enqueue("test", SUBJECT, WORKSPACE)
    return Job.objects.get()


def expire():
    Job.objects.update(lease_until=Now() - timedelta(seconds=1))


def test_only_one_of_many_workers_claims_a_job(job):
    assert sum(lease is not None for lease in at_once(claim, [job.id] * 8)) == 1


def test_job_enqueued_twice_runs_once_and_is_gone(job):
    enqueue("test", SUBJECT, WORKSPACE)
    steps.append(lambda _: False)
    work()
    assert not steps
    assert not Job.objects.exists()


def test_work_that_arrives_during_a_run_gets_another(job):
    steps.extend([lambda _: enqueue("test", SUBJECT, WORKSPACE), lambda _: False])
    work()
    assert not steps
    assert not Job.objects.exists()


def test_job_of_a_rolled_back_transaction_does_not_exist(job):
    with transaction.atomic():
        enqueue("test", uuid4(), WORKSPACE)
        transaction.set_rollback(True)
    assert Job.objects.count() == 1


def test_dead_workers_job_is_swept_and_its_token_is_void(job):
    dead = claim(job.id)
    assert (sweep(), claim(job.id)) == (0, None)
    expire()
    assert sweep() == 1
    heir = claim(job.id)
    with pytest.raises(LeaseLost):
        dead.check()
    dead.finish(more=False)
    heir.check()


@pytest.mark.parametrize(("deadline", "renewed"), [(60, True), (-1, False)])
def test_heartbeat_renews_a_lease_until_its_deadline(job, deadline, renewed):
    with heartbeat.kept_alive(claim(job.id), deadline):
        expire()
        heartbeat.beat("background")
    assert (claim(job.id) is None) == renewed


def test_retry_waits_and_counts(job):
    seen = []
    steps.extend([fail(RetryLater(30)), lambda lease: seen.append(lease.retries)])
    work()
    assert not seen
    work(retries=1)
    assert seen == [1]


def test_first_six_tries_fall_within_45_seconds():
    assert sum(map(backoff, range(5))) <= 45


@pytest.mark.crashes
def test_job_that_always_crashes_is_parked_until_new_work_comes(job):
    steps.extend([fail(ValueError())] * 8)
    work(retries=20)
    assert Job.objects.get().parked
    steps.append(lambda _: False)
    enqueue("test", SUBJECT, WORKSPACE)
    work()
    assert not Job.objects.exists()


def test_calling_out_inside_a_transaction_raises(service):
    with transaction.atomic(), pytest.raises(RuntimeError):
        release_connection()


def test_claim_is_on_the_disk_before_its_job_runs(job):
    [(before,)] = fetch("SELECT pg_current_wal_insert_lsn()::text", {})
    claim(job.id)
    assert fetch("SELECT pg_current_wal_flush_lsn() > %(before)s::pg_lsn", {"before": before}) == [(True,)]
