from django.dispatch import Signal

# Arguments: bot, incoming, quoted. A receiver returns True to have the message stored without what it quotes.
quote_arriving = Signal()
