from django.apps import AppConfig

from apps.bots.signals import bot_changed
from apps.core.jobs.kinds import register_job, register_routine
from apps.core.signals import register_receiver
from apps.privacy.registry import register_personal_data

SET_TIMERS = "schedules.timers"


class SchedulesConfig(AppConfig):
    name = "apps.schedules"

    def ready(self) -> None:
        register_personal_data("apps.schedules.personal_data.ScheduleData")
        register_job(SET_TIMERS, "apps.schedules.timers.set_timers", queue="background", deadline=120)
        register_routine("apps.schedules.timers.notice_new_chats", every=15)
        register_routine("apps.schedules.dispatch.start_texts", every=2)
        register_routine("apps.schedules.dispatch.start_prompts", every=3)
        register_receiver(bot_changed, "apps.schedules.timers.follow_bot_zone")
        register_receiver(bot_changed, "apps.schedules.editing.follow_fields")
