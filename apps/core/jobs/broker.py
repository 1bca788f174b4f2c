"""The Celery app, and wake-ups that never make their sender wait for Redis."""

import functools
import logging
import queue
import threading
from dataclasses import dataclass
from uuid import UUID

from celery import Celery
from django.conf import settings
from kombu.exceptions import KombuError
from redis import RedisError

logger = logging.getLogger(__name__)

RUN_JOB = "remembot.job"
RUN_ROUTINE = "remembot.routine"
LONGEST_COUNTDOWN = 30  # Later jobs are left to the sweeper.


@dataclass(frozen=True)
class WakeUp:
    job_id: int
    workspace_id: UUID
    queue: str
    delay: float = 0


_unsent: queue.Queue[WakeUp] = queue.Queue(maxsize=10_000)
_sender_started = threading.Lock()


@functools.cache
def celery_app() -> Celery:
    # Without Celery's Django fix-up, which would check and close every connection around every task.
    app = Celery("remembot", broker=settings.REDIS_URL.replace("unix://", "redis+socket://", 1), fixups=[])
    app.conf.update(
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_timeout": 5,
            "socket_connect_timeout": 2,
            "max_retries": 0,
            "ack_emulation": False,  # The sweeper replaces a lost wake-up; Redis need not track them.
        },
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app


def wake(wake_up: WakeUp) -> None:
    if wake_up.delay > LONGEST_COUNTDOWN:
        return
    if _sender_started.acquire(blocking=False):
        threading.Thread(target=_send_forever, name="wake-ups", daemon=True).start()
    try:
        _unsent.put_nowait(wake_up)
    except queue.Full:
        logger.debug("Job %s is left to the sweeper.", wake_up.job_id)


def _send_forever() -> None:
    failing = False
    while True:
        wake_up = _unsent.get()
        try:
            arguments = (wake_up.job_id, str(wake_up.workspace_id), wake_up.queue)
            celery_app().send_task(
                RUN_JOB, arguments, queue=wake_up.queue, countdown=wake_up.delay or None, ignore_result=True
            )
        except (KombuError, RedisError, OSError) as error:
            if not failing:
                logger.warning("Redis is not answering (%s). Jobs wait in Postgres until it is back.", error)
            failing = True
        else:
            failing = False
