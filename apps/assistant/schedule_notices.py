"""What the bot says about reminders and time zones."""

from django.utils.translation import gettext_lazy as _

from apps.assistant.notices import Notice

REMINDERS = Notice(_("Reminders (%(zone)s):"))
MORE = Notice(_("… and %(count)s more."))
NO_REMINDERS = Notice(_("This chat has no reminders."))
HOW_TO_ASK = Notice(_("Just ask me: “Remind me tomorrow at 9 to call the bank”."))
ONLY_LISTS = Notice(_("Nothing was set: this command only lists and cancels."))
HOW_TO_CANCEL = Notice(_("To cancel one, send its number: /reminders cancel 1"))
SCHEDULES_OFF = Notice(_("Reminders are off for this bot, so these are not sent for now."))
CANCELLED = Notice(_("Cancelled: %(text)s"))
NO_SUCH_REMINDER = Notice(_("There is no such reminder. /reminders lists them."))
NOT_YOUR_REMINDER = Notice(_("Only its author or an admin can cancel that reminder."))
ADMIN_DECIDES = Notice(_("In a group, only an admin can change that."))

HOW_TO_UNDO = Notice(_("(/reminders on brings it back.)"))
HOW_TO_OPT_OUT = Notice(_("To unsubscribe from what the bot sends to everyone: /reminders off"))
OPTED_OUT = Notice(
    _(
        "You are unsubscribed from what the bot sends to everyone. This chat's own reminders still come. "
        "To subscribe again: /reminders on"
    )
)
STOPS_TOO = Notice(_("That includes: %(texts)s"))
OPTED_IN = Notice(_("You get the bot's announcements and regular messages."))

WRONG_ZONE = Notice(_("If that is not your time zone: /timezone"))
ZONE_IS = Notice(_("This chat's time zone is %(zone)s. It is %(time)s there now."))
ZONE_IS_THE_BOTS = Notice(_("I do not know your time zone, so I go by %(zone)s. It is %(time)s there now."))
UNKNOWN_ZONE = Notice(
    _("I do not know that time zone. Try your country, a large city, or your offset from UTC: /timezone UTC+3")
)
HOW_TO_SET_ZONE = Notice(
    _("Name a city, a zone or an offset: /timezone London, /timezone America/New_York, /timezone UTC+3")
)
