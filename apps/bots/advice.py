"""What an owner can do about a problem whose explanation only says what happened."""

from django.utils.translation import gettext_lazy as _

_GROUPS = (
    ("model_outage telegram_outage", _("This usually passes. If it lasts for hours, tell whoever runs this service.")),
    (
        "model_empty model_bad_answer model_rejected model_too_large tools_refused tools_endless",
        _("If this goes on, choose another model."),
    ),
    ("model_refusal model_filtered", _("Read the chat. If nothing in it is improper, try another model.")),
    ("memory_full", _("Open the chat's memory, and delete what is no longer needed.")),
    ("limit_rate", _("The bot answers there again after a minute. If it is spam, block the sender.")),
    ("limit_searches", _("It can search again tomorrow. Whoever runs this service can raise the limit.")),
    ("own_model_missing", _("Choose another one there.")),
    ("telegram_unconfirmed", _("It is not repeated, so that nobody gets it twice. Ask the person if it matters.")),
    ("telegram_missing", _("Connect it in its settings, and send the reply again from Health.")),
    ("file_not_sent", _("Check that the file opens, and upload it again if it does not.")),
    ("file_withdrawn", _("The person was told so, and you need do nothing.")),
    ("sync_refused", _("Sync again later. If that fails too, sign in again under Cards → Sync.")),
    (
        "server_certificate server_slow server_broke_off server_too_large server_redirects "
        "mcp_error mcp_unreadable mcp_tool_failed",
        _("If this goes on, tell whoever runs that server."),
    ),
    ("outbound_busy", _("If this goes on, switch off the connection whose server is slow.")),
    ("mcp_input", _("Switch that tool off.")),
    ("webhook_dead webhook_gone", _("Correct its address or mend the server, and switch it on again.")),
)
ADVICE = {cause: advice for causes, advice in _GROUPS for cause in causes.split()}
