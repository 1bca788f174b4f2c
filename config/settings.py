"""Django settings. The guide in docs/operators describes every variable read here."""

from pathlib import Path
from urllib.parse import urlsplit

from config import database, environment, hosts, logs, outgoing, proxies, variables
from config.variables import env, networks, number, one_of, positive, public_url, switch, url, words

environment.load()

BASE_DIR = Path(__file__).resolve().parent.parent

# Remembot

PUBLIC_URL = env("PUBLIC_URL", public_url, "")
ENCRYPTION_KEYS = words(env("ENCRYPTION_KEYS", str, ""))
BACKUP_PASSPHRASE = env("BACKUP_PASSPHRASE", str, "")
SECRETS_FILE = environment.home().secrets_file
DATABASE_URL = env("DATABASE_URL", url("postgres://user:password@host:5432/name", ("postgres", "postgresql")), "")
REDIS_URL = env("REDIS_URL", url("redis://host:6379/0", ("redis", "rediss", "unix")), "")
PROXIES = outgoing.from_environment()
OUTBOUND_ALLOWED_NETWORKS = env("OUTBOUND_ALLOWED_NETWORKS", networks, networks(""))

_OPENAI = "https://api.openai.com/v1"
OPENAI_API_KEY = env("OPENAI_API_KEY", str, "")
OPENAI_BASE_URL = env("OPENAI_BASE_URL", url(_OPENAI), "")


def _default_key_for(base_url: str) -> str:
    """OPENAI_API_KEY goes only to its own address, since another provider could spend it."""
    return OPENAI_API_KEY if (base_url or _OPENAI) == (OPENAI_BASE_URL or _OPENAI) else ""


REPLY_MODEL = env("REPLY_MODEL", str, "gpt-6-luna")
BACKGROUND_MODEL = env("BACKGROUND_MODEL", str, REPLY_MODEL)
PROVIDER_KIND = env("PROVIDER_KIND", one_of(("openai", "deepseek", "anthropic", "gemini", "other")), "")
_effort = one_of(("default", "none", "minimal", "low", "medium", "high", "xhigh"))
REPLY_REASONING_EFFORT = env("REPLY_REASONING_EFFORT", _effort, "default")
BACKGROUND_REASONING_EFFORT = env("BACKGROUND_REASONING_EFFORT", _effort, "low")
CARDS_REASONING_EFFORT = env("CARDS_REASONING_EFFORT", _effort, BACKGROUND_REASONING_EFFORT)
EMBEDDING_MODEL = env("EMBEDDING_MODEL", str, "text-embedding-3-small")
EMBEDDING_BASE_URL = env("EMBEDDING_BASE_URL", url(_OPENAI), OPENAI_BASE_URL)
EMBEDDING_API_KEY = env("EMBEDDING_API_KEY", str, _default_key_for(EMBEDDING_BASE_URL))
TRANSCRIPTION_MODEL = env("TRANSCRIPTION_MODEL", str, "gpt-transcribe")
TRANSCRIPTION_BASE_URL = env("TRANSCRIPTION_BASE_URL", url(_OPENAI), OPENAI_BASE_URL)
TRANSCRIPTION_API_KEY = env("TRANSCRIPTION_API_KEY", str, _default_key_for(TRANSCRIPTION_BASE_URL))
WEB_SEARCH_MODEL = env("WEB_SEARCH_MODEL", str, "")
WEB_SEARCH_BASE_URL = env("WEB_SEARCH_BASE_URL", url("https://api.perplexity.ai/v1"), OPENAI_BASE_URL)
WEB_SEARCH_API_KEY = env("WEB_SEARCH_API_KEY", str, _default_key_for(WEB_SEARCH_BASE_URL))
WEB_SEARCHES_PER_DAY = env("WEB_SEARCHES_PER_DAY", positive, 200)
MODEL_TIMEOUT = env("MODEL_TIMEOUT", positive, 120)

TELEGRAM_API_URL = env("TELEGRAM_API_URL", url("https://api.telegram.org"), "https://api.telegram.org")
TELEGRAM_POLLING = env("TELEGRAM_POLLING", switch, default=False)
TELEGRAM_API_ID = env("TELEGRAM_API_ID", number, 0)
TELEGRAM_API_HASH = env("TELEGRAM_API_HASH", str, "")
TELEGRAM_PROXIES = proxies.listed_in("TELEGRAM_PROXIES") or [proxies.usual(PROXIES)]
if bool(TELEGRAM_API_ID) != bool(TELEGRAM_API_HASH):
    variables.mistakes.append("TELEGRAM_API_ID and TELEGRAM_API_HASH go together. Set both, or neither.")

STRIPE_SECRET_KEY = env("STRIPE_SECRET_KEY", str, "")
STRIPE_WEBHOOK_SECRET = env("STRIPE_WEBHOOK_SECRET", str, "")
STRIPE_PLUS_PRICE_ID = env("STRIPE_PLUS_PRICE_ID", str, "")
STRIPE_MANAGED_PAYMENTS = env("STRIPE_MANAGED_PAYMENTS", switch, False)
STRIPE_API_URL = env("STRIPE_API_URL", url("https://api.stripe.com"), "https://api.stripe.com")

FREE_BOTS = env("FREE_BOTS", number, 2)
PLUS_BOTS = env("PLUS_BOTS", number, 50)
FREE_REPLIES_PER_MONTH = env("FREE_REPLIES_PER_MONTH", number, 500)
PLUS_REPLIES_PER_MONTH = env("PLUS_REPLIES_PER_MONTH", number, 10_000)
FREE_TOKENS_PER_MONTH = env("FREE_TOKENS_PER_MONTH", number, 2_000_000)
PLUS_TOKENS_PER_MONTH = env("PLUS_TOKENS_PER_MONTH", number, 60_000_000)
CHAT_MESSAGES_PER_MINUTE = env("CHAT_MESSAGES_PER_MINUTE", positive, 30)
API_REQUESTS_PER_MINUTE = env("API_REQUESTS_PER_MINUTE", positive, 600)
SCHEDULED_PROMPTS_PER_SECOND = env("SCHEDULED_PROMPTS_PER_SECOND", positive, 4)

S3 = variables.bucket()
METRICS_TOKEN = env("METRICS_TOKEN", str, "")

WEB_THREADS = 432
QUEUE_THREADS = {"replies": 640, "background": 200}
SETTING_MISTAKES = variables.mistakes

# Django

SECRET_KEY, *SECRET_KEY_FALLBACKS = env("SECRET_KEY", str, "").split(",")
ROOT_URLCONF = "config.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ru", "Русский")]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LOCALE_PATHS = [BASE_DIR / "apps" / "core" / "locale"]
DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FILES = 20
FILE_UPLOAD_HANDLERS = ["apps.core.uploads.CappedUploadHandler"]
FILE_UPLOAD_PERMISSIONS, FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o600, 0o700
MEDIA_ROOT = environment.home().path / "files"
STORAGES = {
    "default": {"BACKEND": "apps.core.s3.Bucket", "OPTIONS": S3}
    if S3
    else {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

INSTALLED_APPS = [
    "apps.ops",
    "apps.api",
    "apps.dashboard",
    "apps.webchat",
    "apps.telegram",
    "apps.imports",
    "apps.assistant",
    "apps.attention",
    "apps.asking",
    "apps.integrations",
    "apps.memory",
    "apps.knowledge",
    "apps.cards",
    "apps.notebook",
    "apps.schedules",
    "apps.tables",
    "apps.search",
    "apps.privacy",
    "apps.chats",
    "apps.bots",
    "apps.llm",
    "apps.billing",
    "apps.accounts",
    "apps.core",
    "allauth",
    "allauth.account",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "apps.core.logs.logging_requests",
    "django.middleware.security.SecurityMiddleware",
    "apps.dashboard.content_policy.content_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "apps.dashboard.uploading.Uploads",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "apps.core.web.outages.Outages",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "django.template.context_processors.i18n",
                "apps.accounts.signup.for_templates",
            ],
            "builtins": [
                *("django.templatetags.i18n", "django.templatetags.static"),
                *("apps.dashboard.templatetags.ui", "apps.dashboard.templatetags.plans"),
                "apps.dashboard.templatetags.quotes",
            ],
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Serves files from inside the apps, so nothing is ever written under BASE_DIR.

DATABASES = {"default": database.described_by(DATABASE_URL)} if DATABASE_URL else {}

if REDIS_URL:
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": REDIS_URL,
            "KEY_PREFIX": "remembot",
            "OPTIONS": {"socket_timeout": 2, "socket_connect_timeout": 2},
        }
    }

_mail_schemes = ("smtp", "smtps", "smtp+tls", "smtp+ssl", "consolemail")
_mail_url = env("EMAIL_URL", url("smtp+tls://user:password@host:587", _mail_schemes), "consolemail://")
vars().update(env.email_url_config(_mail_url))
if not _mail_url.startswith("consolemail"):
    EMAIL_BACKEND = "apps.core.mail.SmtpBackend"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env("EMAIL_FROM", str, f"remembot@{urlsplit(PUBLIC_URL).hostname or 'localhost'}")

ALLOWED_HOSTS = [*hosts.own_addresses(), *words(env("ALLOWED_HOSTS", str, ""))]
if PUBLIC_URL:
    _public = urlsplit(PUBLIC_URL)
    ALLOWED_HOSTS.append(_public.hostname or "")
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
IS_PUBLIC = not all(map(hosts.is_loopback, [hosts.listening_on(), *ALLOWED_HOSTS]))

_is_https = urlsplit(PUBLIC_URL).scheme == "https"
_private_networks = "10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, fc00::/7"
TRUSTED_PROXIES = env("TRUSTED_PROXIES", networks, networks(f"127.0.0.0/8, ::1, {_private_networks * _is_https}"))
if _is_https:
    MIDDLEWARE.insert(0, "apps.core.forwarding.UnstatedScheme")
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT = env("HTTPS_REDIRECT", switch, default=True)
    SECURE_SSL_HOST = _public.netloc
    # Machine clients do not follow redirects, and have already sent their secret over HTTP anyway.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|metrics)/?$", r"^(webhooks|openai)/", r"^api/v1/(?!docs/)"]
    # HSTS is off for localhost, where a browser would apply it to every port.
    SECURE_HSTS_SECONDS = env("HSTS_SECONDS", number, 0 if _public.hostname == "localhost" else 24 * 3600)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = env("HSTS_SUBDOMAINS", switch, default=False)
    SECURE_HSTS_PRELOAD = env("HSTS_PRELOAD", switch, default=False)

LOGGING = logs.configuration()

# Accounts

SIGNUP_OPEN = env("SIGNUP_OPEN", switch, default=None)  # Unset, it is open only while no other machine can reach it.
AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "apps.accounts.adapter.AccountAdapter"
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_EMAIL_VERIFICATION = "none" if _mail_url.startswith("consolemail") else "mandatory"
ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True
ACCOUNT_FORMS = {"signup": "apps.accounts.signup.SignupForm", "add_email": "apps.accounts.email_change.EmailChangeForm"}
ACCOUNT_RATE_LIMITS = {
    "login": "30/m/ip",
    "login_failed": "10/m/ip,5/5m/key",
    "signup": "20/m/ip,60/h/ip",
    "reset_password": "20/m/ip,60/h/ip,5/15m/key",
}
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Remembot] "

# REST API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["apps.api.authentication.ApiKeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["apps.api.parsing.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "apps.api.errors.error_response",
    "DEFAULT_SCHEMA_CLASS": "apps.api.operations.Operation",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Remembot API",
    "VERSION": "1",
    "DESCRIPTION": (
        "Make a key on the web admin's **API keys** page and send it as `Authorization: Bearer KEY`. A key has the "
        "role of the member who made it. Lists are `{results, next}`; errors are `{code, detail, fields}`."
    ),
    "TAGS": [
        {"name": name}
        for name in (
            *("Bots", "Talking", "Chats", "Memory", "History", "People", "Profiles", "Prompts", "Access", "Health"),
            *("Replays", "Rules", "Documents", "Schedules", "Tools", "Notebook", "Search", "Cards", "Card runs"),
            *("Attention", "Alerts", "Asking", "Actions", "MCP servers", "Webhooks", "Sites", "Web chat"),
            *("Private notes", "Imports", "Sync", "Billing", "Usage", "Own keys", "Workspace", "Account"),
        )
    ],
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],  # Turns off the enum hook, so that choices stay inline in the schema.
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": f"{STATIC_URL}dashboard/icon.svg",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},  # The default validator is on the internet.
}
