import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
application = get_wsgi_application()

# Imports every view now, so that the first webhook does not wait for it.
get_resolver().url_patterns  # noqa: B018
