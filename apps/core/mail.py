from django.conf import settings


def mail_is_set_up() -> bool:
    """Without EMAIL_URL, mail is only printed."""
    return "console" not in settings.EMAIL_BACKEND
