from django.dispatch import Signal

# Arguments: chat, batch. Sent for a live update only. A receiver returns a `conditions.Watch`, or None.
update_starting = Signal()

# Arguments: chat (locked), memory, version. Sent in the transaction that writes the version, before its revisions.
version_written = Signal()
