"""The Celery app, as `celery -A config` finds it."""

import os
from typing import Any

import django
from celery import Celery, signals
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from kombu import Queue

os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"

# Celery's Django fix-up would put the working directory first on sys.path, where any folder could shadow a library.
app = Celery("remembot", fixups=[], include=["apps.core.jobs.tasks"])


def broker_url(redis_url: str) -> str:
    """Adapts REDIS_URL for kombu. By default kombu accepts any certificate for rediss://, exposing the password."""
    if redis_url.startswith("rediss://") and "ssl_cert_reqs=" not in redis_url:
        return f"{redis_url}{'&' if '?' in redis_url else '?'}ssl_cert_reqs=required"
    if redis_url.startswith("unix://"):
        return redis_url.replace("unix://", "redis+socket://", 1).replace("?db=", "?virtual_host=")
    return redis_url


def _configuration() -> dict[str, Any]:
    if not settings.REDIS_URL:  # Celery would try a RabbitMQ on localhost.
        raise ImproperlyConfigured("Celery has no broker. Start `remembot up`, or set REDIS_URL.")
    return {
        "beat_max_loop_interval": 5,
        "beat_scheduler": "apps.core.jobs.beat:RoutineScheduler",
        "broker_url": broker_url(settings.REDIS_URL),
        "broker_connection_max_retries": None,
        "broker_transport_options": {
            "socket_timeout": 2,
            "socket_connect_timeout": 2,
            "max_retries": 0,
            "ack_emulation": False,  # The sweeper sends a lost job again, so Redis need not track deliveries.
        },
        "task_ignore_result": True,
        "task_publish_retry": False,
        "task_queues": [Queue(name, routing_key=name) for name in settings.QUEUE_THREADS],
        "worker_disable_prefetch": True,  # A busy worker leaves a message in Redis, for one that is free.
        "worker_enable_prefetch_count_reduction": False,
        "worker_hijack_root_logger": False,
        "worker_redirect_stdouts": False,
    }


app.add_defaults(_configuration)


@signals.import_modules.connect
def _set_django_up(**_: object) -> None:
    django.setup()
