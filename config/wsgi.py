import gc
import os
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from apps.core.forwarding import with_any_host_for_telegram

os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
application = with_any_host_for_telegram(get_wsgi_application())

# Imports every view now, so that the first webhook does not wait for it.
import_module(settings.ROOT_URLCONF)
gc.freeze()
