"""What the gateway does for a view that waits on its caller's behalf."""

from django.http import HttpRequest

EVENT_STREAM = "text/event-stream"  # Such a response is sent piece by piece. Its view must hold a share for the thread.
HAS_LEFT = "remembot.has_left"  # A key of the WSGI environment.


def has_left(request: HttpRequest) -> bool:
    """Whether the client has hung up. Ask only once the body has been read."""
    return HAS_LEFT in request.META and bool(request.META[HAS_LEFT]())
