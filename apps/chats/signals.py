from django.dispatch import Signal

# Arguments: bot, incoming, quoted. A receiver returns True to have the message stored without what it quotes.
quote_arriving = Signal()

# Arguments: bot, incoming, which is or quotes a forward. A receiver returns it as it is to be stored.
forward_arriving = Signal()

# Arguments: bot, incoming, message. Sent in the transaction that stores such a message.
forward_stored = Signal()

# Arguments: bot, channel, message, is_new_person. Sent in the storing transaction, and only if the bot has a webhook.
message_received = Signal()

# Arguments: chat (locked), message. Sent in the transaction that stores a message of the bot's or of a member's.
message_written = Signal()
