from django.conf import settings


def mail_is_set_up() -> bool:
    """Without EMAIL_URL, mail is only printed."""
    return "console" not in settings.EMAIL_BACKEND


def public_address(path: str, site: str = "") -> str:
    """An absolute URL under PUBLIC_URL, or else under `site`, the root that the request used. Empty with neither."""
    root = str(settings.PUBLIC_URL or site).rstrip("/")
    return root and root + path
