from django.apps import AppConfig

from apps.assistant.apps import tool_sources
from apps.core.jobs.kinds import register_job, register_routine
from apps.integrations.mcp import CHECK_MCP_SERVER
from apps.integrations.sites import CRAWL
from apps.integrations.webhooks.setup import register_webhooks
from apps.privacy.registry import register_personal_data


class IntegrationsConfig(AppConfig):
    name = "apps.integrations"

    def ready(self) -> None:
        tool_sources.append("apps.integrations.tools.offering.tools_for")
        register_personal_data("apps.integrations.actions.personal_data.ActionData")
        register_webhooks()
        register_personal_data("apps.integrations.sites.personal_data.SiteData")
        register_job(CRAWL, "apps.integrations.sites.job.crawl", queue="background", deadline=300)
        register_routine("apps.integrations.sites.job.refresh_due", every=300)
        register_personal_data("apps.integrations.mcp.personal_data.McpData")
        register_job(CHECK_MCP_SERVER, "apps.integrations.mcp.checks.run_check", queue="background", deadline=120)
        register_routine("apps.integrations.mcp.checks.start_checks", every=60)
