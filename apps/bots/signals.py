"""Signals about a bot. Each is sent inside the transaction that makes the change."""

from django.dispatch import Signal

# Arguments: bot, prompt_given, choices, restored. Its one receiver stores the memory prompt's fields and returns them.
memory_fields_needed = Signal()

# Arguments: bot, changed (the names of the settings that have a new value). It is not sent for a new bot.
bot_changed = Signal()

# Arguments: bot. The bot is hidden from now on, and its rows are erased later.
bot_deleted = Signal()

# Arguments: bot_id. A receiver erases one batch of its rows and returns whether more remain.
bot_erasing = Signal()
