"""The whole service's figures, for Prometheus. Every web process gives the same answer."""

import itertools
from collections.abc import Iterable, Iterator

from django import db
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from redis import RedisError

from apps.core.counters import COUNTERS, REPLY_SECONDS, totals
from apps.core.database import fetch
from apps.core.jobs.heartbeat import routines_run, unserved_queues
from apps.core.jobs.kinds import kinds

STATES = ("due", "running", "waiting", "parked")

# A job's row is deleted when the job is done, so this query scans only the backlog.
_JOBS = """
SELECT queue, kind,
       CASE WHEN parked THEN 'parked' WHEN lease_until > now() THEN 'running'
            WHEN run_at > now() THEN 'waiting' ELSE 'due' END,
       count(*), extract(epoch FROM now() - min(greatest(run_at, lease_until)))::float
FROM core_job GROUP BY 1, 2, 3
"""


@csrf_exempt
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return HttpResponse("Set METRICS_TOKEN to turn metrics on.\n", status=404, content_type="text/plain")
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token.strip(), settings.METRICS_TOKEN):
        hint = "Send METRICS_TOKEN as `Authorization: Bearer TOKEN`.\n"
        return HttpResponse(hint, status=401, content_type="text/plain", headers={"WWW-Authenticate": "Bearer"})
    registry = CollectorRegistry(auto_describe=False)
    registry.register(Service())
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class Service(Collector):
    def collect(self) -> Iterator[Metric]:
        """Collects from Postgres and Redis separately, so that one's metrics are served while the other is down."""
        answering = []
        for server, read in (("postgres", _from_postgres), ("redis", _from_redis)):
            try:
                yield from list(read())
            except (db.Error, RedisError):
                answering.append(([server], 0))
            else:
                answering.append(([server], 1))
        yield _gauge("server_up", "Whether the server answered.", ["server"], answering)


def _from_postgres() -> Iterator[Metric]:
    depths = dict.fromkeys(itertools.product(settings.QUEUE_THREADS, STATES), 0)
    ages, parked = dict.fromkeys(settings.QUEUE_THREADS, 0.0), dict.fromkeys(kinds, 0)
    for queue, kind, state, count, age in fetch(_JOBS, {}):
        depths[queue, state] = depths.get((queue, state), 0) + count
        if state == "due":
            ages[queue] = max(ages.get(queue, 0), age)
        elif state == "parked":
            parked[kind] = count
    yield _gauge("jobs", "Unfinished jobs.", ["queue", "state"], depths.items())
    oldest = (([queue], age) for queue, age in ages.items())
    yield _gauge("queue_age_seconds", "How long the oldest due job has waited for a worker.", ["queue"], oldest)
    yield _gauge("parked_jobs", "Jobs that kept crashing.", ["kind"], (([kind], n) for kind, n in parked.items()))


def _from_redis() -> Iterator[Metric]:
    counted, unserved = totals(), unserved_queues()
    served = (([queue], int(queue not in unserved)) for queue in settings.QUEUE_THREADS)
    yield _gauge("queue_served", "Whether a worker serves the queue.", ["queue"], served)
    yield _gauge("routines_run", "Whether beat has started a routine in 30 seconds.", [], [([], int(routines_run()))])
    for counter in COUNTERS:
        family = CounterMetricFamily(f"remembot_{counter.name}", counter.meaning, labels=counter.labels)
        for (name, *values), total in sorted(counted.items()):
            if name == counter.name:
                family.add_metric(values, total)
        yield family
    name, bounds = REPLY_SECONDS.name, REPLY_SECONDS.bounds
    within = itertools.accumulate(counted.get((name, str(bound)), 0) for bound in bounds)
    buckets = list(zip(map(floatToGoString, bounds), within, strict=True))
    yield HistogramMetricFamily(f"remembot_{name}", REPLY_SECONDS.meaning, buckets, counted.get((name, "sum"), 0))


def _gauge(name: str, meaning: str, labels: list[str], samples: Iterable[tuple[Iterable[str], float]]) -> Metric:
    family = GaugeMetricFamily(f"remembot_{name}", meaning, labels=labels)
    for values, value in samples:
        family.add_metric(list(values), value)
    return family
