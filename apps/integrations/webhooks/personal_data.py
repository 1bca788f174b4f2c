"""A delivery names rows by id, and they are read as it is sent. So whatever is erased or has expired cannot be sent.

Only the news of an erasure holds a person's outside ids, since it cannot be delivered without them.
"""

from apps.privacy.registry import PersonalData


class WebhookData(PersonalData):
    holds = ("integrations.Delivery",)
    holds_none = {"integrations.Webhook": "Written by the owner."}
