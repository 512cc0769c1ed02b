"""The application, for a WSGI server of your own. `bunkerflow serve` brings one."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "bunkerflow.settings")
application = get_wsgi_application()
