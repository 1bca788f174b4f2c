"""Signals that are sent when a member is demoted or removed, or an account is deleted."""

from django.dispatch import Signal

# Arguments: member. Sent in the transaction that removes the member, just before the row is deleted.
member_leaving = Signal()

# Arguments: member, was (their earlier role). Sent in the transaction that gives the member a lower role, after it.
member_demoted = Signal()

# Arguments: workspace_id. The only member is deleting their account. Sent in the workspace's scope, in no transaction.
workspace_closing = Signal()

# Arguments: user, workspace_ids (those deleted with the user). Sent in the deleting transaction, before the deletion.
account_deleting = Signal()

# Arguments: workspace_id. Sent in the transaction that deletes the user, once the workspace has no member left.
workspace_abandoned = Signal()
