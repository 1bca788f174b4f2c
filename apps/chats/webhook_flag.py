"""Whether a bot has a webhook rides on the statements that lock a chat. It costs no query, and is never stale."""


def has_webhooks(workspace: str, bot: str) -> str:
    """SQL, given the SQL for the two ids."""
    its = f"hook.workspace_id = {workspace} AND coalesce(hook.bot_id = {bot}, true)"
    return f"EXISTS (SELECT FROM integrations_webhook AS hook WHERE {its})"
