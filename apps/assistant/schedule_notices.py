"""What the bot says about reminders and time zones."""

from apps.assistant.notices import Notice

REMINDERS = Notice("Reminders ({zone}):", "Напоминания ({zone}):")
MORE = Notice("… and {count} more.", "… и ещё {count}.")
NO_REMINDERS = Notice("This chat has no reminders.", "В этом чате нет напоминаний.")
HOW_TO_ASK = Notice(
    "Just ask me: “Remind me tomorrow at 9 to call the bank”.",
    "Просто попросите: «Напомни завтра в 9 позвонить в банк».",
)
ONLY_LISTS = Notice(
    "Nothing was set: this command only lists and cancels.",
    "Ничего не создано: эта команда только показывает и отменяет.",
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

HOW_TO_UNDO = Notice("(/reminders on brings it back.)", "(Вернуть: /reminders on)")
HOW_TO_OPT_OUT = Notice(
    "To unsubscribe from what the bot sends to everyone: /reminders off",
    "Отписаться от общих рассылок бота: /reminders off",
)
OPTED_OUT = Notice(
    "You are unsubscribed from what the bot sends to everyone. This chat's own reminders still come. "
    "To subscribe again: /reminders on",
    "Вы отписаны от общих рассылок. Напоминания этого чата остаются. Подписаться снова: /reminders on",
)
STOPS_TOO = Notice("That includes: {texts}", "В том числе: {texts}")
OPTED_IN = Notice(
    "You get the bot's announcements and regular messages.", "Вы получаете объявления и регулярные сообщения бота."
)

WRONG_ZONE = Notice("If that is not your time zone: /timezone", "Если это не ваш часовой пояс: /timezone")
ZONE_IS = Notice(
    "This chat's time zone is {zone}. It is {time} there now.", "Часовой пояс этого чата — {zone}. Сейчас там {time}."
)
ZONE_IS_THE_BOTS = Notice(
    "I do not know your time zone, so I go by {zone}. It is {time} there now.",
    "Ваш часовой пояс мне неизвестен, поэтому пока использую {zone}. Сейчас там {time}.",
)
UNKNOWN_ZONE = Notice(
    "I do not know that time zone. Try your country, a large city, or your offset from UTC: /timezone UTC+3",
    "Такого часового пояса я не знаю. Назовите страну, крупный город или смещение: /timezone UTC+3, /timezone МСК+2",
)
HOW_TO_SET_ZONE = Notice(
    "Name a city, a zone or an offset: /timezone London, /timezone America/New_York, /timezone UTC+3",
    "Назовите город, пояс или смещение: /timezone Москва, /timezone Asia/Almaty, /timezone UTC+3",
)
