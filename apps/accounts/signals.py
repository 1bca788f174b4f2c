"""What other apps hear when a member or an account goes."""

from django.dispatch import Signal

# Arguments: member. Sent in the transaction that removes the member, just before it does.
member_leaving = Signal()

# Arguments: workspace_id. Its only member is deleting their account. Sent in its scope, outside any transaction.
workspace_closing = Signal()

# Arguments: user, workspace_ids (those that go too). Sent in the transaction that deletes the user, before it does.
account_deleting = Signal()

# Arguments: workspace_id. Sent in that same transaction, once the workspace has no member left.
workspace_abandoned = Signal()
