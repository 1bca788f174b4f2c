from apps.integrations.models.actions import Action
from apps.integrations.models.mcp import McpServer, McpTool
from apps.integrations.models.sites import Page, Site
from apps.integrations.models.webhooks import Delivery, Webhook

__all__ = ["Action", "Delivery", "McpServer", "McpTool", "Page", "Site", "Webhook"]
