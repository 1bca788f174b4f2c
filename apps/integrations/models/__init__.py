from apps.integrations.models.actions import Action
from apps.integrations.models.sites import Page, Site
from apps.integrations.models.webhooks import Delivery, Webhook

__all__ = ["Action", "Delivery", "Page", "Site", "Webhook"]
