"""What the web server runs."""

from config import wsgi  # isort: skip  # It sets Django up, which the other imports need.

from apps.core.db_backend.watchdog import watchdog
from apps.core.web.gateway import Gateway

watchdog.start(patience=5, waits_for_recovery=False)
application = Gateway(wsgi.application)
