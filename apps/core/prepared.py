from apps.core.database import fetch

fetch_prepared = fetch
WITHOUT_WAITING = "set_config('synchronous_commit', 'off', true)"
