"""What the bot says about reminders and time zones."""

from apps.assistant.notices import Notice

REMINDERS = Notice("Reminders ({zone}):", "Напоминания ({zone}):")
MORE = Notice("… and {count} more.", "… и ещё {count}.")
NO_REMINDERS = Notice("This chat has no reminders.", "В этом чате нет напоминаний.")
HOW_TO_ASK = Notice(
    "Just ask me: “Remind me tomorrow at 9 to call the bank”.",
    "Просто попросите: «Напомни завтра в 9 позвонить в банк».",
)
HOW_TO_CANCEL = Notice(
    "To cancel one, send its number: /reminders cancel 1", "Чтобы отменить, укажите номер: /reminders cancel 1"
)
SCHEDULES_OFF = Notice(
    "Reminders are off for this bot, so these are not sent for now.",
    "У этого бота напоминания выключены, поэтому пока они не отправляются.",
)
CANCELLED = Notice("Cancelled: {text}", "Отменено: {text}")
NO_SUCH_REMINDER = Notice(
    "There is no such reminder. /reminders lists them.", "Такого напоминания нет. Список: /reminders"
)
NOT_YOUR_REMINDER = Notice(
    "Only its author or an admin can cancel that reminder.",
    "Отменить это напоминание может только автор или администратор.",
)
ADMIN_DECIDES = Notice(
    "In a group, only an admin can change that.", "В группе это может изменить только администратор."
)

BROADCASTS = Notice("I also write to everyone:", "Ещё я пишу всем:")
HOW_TO_OPT_OUT = Notice(
    "To stop the messages that I send to everyone: /reminders off",
    "Отказаться от сообщений, которые я отправляю всем: /reminders off",
)
OPT_OUT = Notice("Stop messages to everyone", "Отказаться от рассылки")
OPTED_OUT = Notice(
    "This chat gets none of the messages that I send to everyone. Its own reminders still come. "
    "To get them again: /reminders on",
    "Сообщения, которые я отправляю всем, в этот чат не приходят. Ваши собственные напоминания остаются. "
    "Включить снова: /reminders on",
)
OPTED_IN = Notice(
    "This chat gets the messages that I send to everyone.",
    "Сообщения, которые я отправляю всем, приходят и в этот чат.",
)

ZONE_IS = Notice(
    "This chat's time zone is {zone}. It is {time} there now.", "Часовой пояс этого чата — {zone}. Сейчас там {time}."
)
ZONE_IS_THE_BOTS = Notice(
    "I do not know your time zone, so I go by {zone}. It is {time} there now.",
    "Ваш часовой пояс мне неизвестен, поэтому я живу по {zone}. Сейчас там {time}.",
)
UNKNOWN_ZONE = Notice("I do not know that time zone.", "Такого часового пояса я не знаю.")
HOW_TO_SET_ZONE = Notice(
    "Name a large city, a zone or an offset: /timezone London, /timezone America/New_York, /timezone UTC+3",
    "Назовите крупный город, пояс или смещение: /timezone Москва, /timezone Asia/Almaty, /timezone UTC+3",
)
