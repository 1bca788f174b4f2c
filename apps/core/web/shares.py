"""The web process's threads, and each workspace's share of them.

Each comment gives what a workspace gets while it is the only busy one. The first three add up to less than
WEB_THREADS, which leaves threads for signing in and for finding out whose a request is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.http import HttpRequest

from apps.core.database import on_behalf_of
from apps.core.shares import SharedPlaces

WORKSPACE = "remembot.workspace"  # A key of the WSGI environment.

# The workspace behind each webhook's path, as its first update showed. The gateway queues later ones by it.
webhook_owners: dict[str, UUID] = {}

requests = SharedPlaces(224, multiple=0.4)  # 64
uploads = SharedPlaces(80, multiple=0.25)  # 16
downloads = SharedPlaces(80, multiple=0.25)  # 16

# These are taken within the places above, so that a workspace's slow work leaves room for its own pages too.
waiting_callers = SharedPlaces(160, multiple=0.25)  # 32
visitors = SharedPlaces(160, multiple=0.25)  # 32
prompt_splits = SharedPlaces(20, multiple=0.25)  # 4
large_uploads = SharedPlaces(10, multiple=0.25)  # 2


@contextmanager
def workspace_share(request: HttpRequest, workspace_id: UUID) -> Iterator[None]:
    """Counts the block's thread and database connection towards the workspace's shares. Raises ShareUsedUp."""
    request.META[WORKSPACE] = workspace_id
    with requests.take(workspace_id), on_behalf_of(workspace_id):
        yield
