from apps.privacy.registry import PersonalData


class SiteData(PersonalData):
    holds_none = dict.fromkeys(("integrations.Site", "integrations.Page"), "Public pages that the owner has chosen.")
