from django.dispatch import Signal

# Arguments: chat (locked), item. Sent in the transaction that stores the item.
item_opened = Signal()
