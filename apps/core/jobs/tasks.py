"""What a Celery worker imports: a task for each kind of job and each routine, and what to do as it starts."""

import gc
from typing import Any
from uuid import UUID

from celery import signals
from django import db
from django.utils.module_loading import import_string

from apps.core.jobs import heartbeat
from apps.core.jobs.broker import ROUTINES
from apps.core.jobs.dispatch import DISPATCH, dispatch
from apps.core.jobs.kinds import kinds, routines, task_name
from apps.core.jobs.runner import run_job, run_routine
from config.celery import app


def _run_routine(task: Any) -> None:
    run_routine(task.name)


for kind in kinds:
    app.task(name=task_name(kind))(run_job)

for routine in routines:
    app.task(name=routine, bind=True)(_run_routine)


@app.task(name=DISPATCH)
def dispatch_now(workspace_id: UUID, queue: str) -> None:
    try:
        dispatch(workspace_id, queue)
    finally:
        db.connection.close()


@signals.celeryd_after_setup.connect
def prepare_worker(instance: Any, **_: object) -> None:
    """Handlers are imported now, rather than in the middle of the first reply."""
    queues = instance.app.amqp.queues
    handlers = [kind.handler for kind in kinds.values() if kind.queue in queues.consume_from]
    if "replies" in queues.consume_from:
        queues.select_add(ROUTINES)
        handlers += routines
    for handler in handlers:
        import_string(handler)


@signals.worker_ready.connect
def start_heartbeat(**_: object) -> None:
    gc.freeze()
    heartbeat.start(*app.amqp.queues.consume_from)


@signals.worker_process_init.connect
def start_heartbeat_in_child(**_: object) -> None:
    """Under the prefork pool, the children hold the leases."""
    heartbeat.start()
