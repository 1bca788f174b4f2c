from django.dispatch import Signal

# Arguments: bot, chat, person. Somebody asked to erase a chat, a person's part of it, or (with no chat) a person.
# Sent in the erasure's first transaction, while everything is still there. Retention and imports do not send it.
erasure_requested = Signal()
