from django import db
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from redis import RedisError

from apps.core.database import fetch
from apps.core.jobs.heartbeat import unserved_queues


@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """Returns 200 if Postgres and Redis answer and every queue has a worker, and otherwise 503."""
    try:
        fetch("SELECT 1", {})
        trouble = "\n".join(f"No worker serves the queue {queue}." for queue in unserved_queues())
    except db.Error:
        trouble = "Postgres does not answer."
    except RedisError:
        trouble = "Redis does not answer."
    return HttpResponse(f"{trouble or 'ok'}\n", status=503 if trouble else 200, content_type="text/plain")
