from django.dispatch import Signal

# Arguments: workspace_id, or None for the operator's key. A check has shown that the key for replies works.
key_works = Signal()
