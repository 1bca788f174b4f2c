from apps.privacy.registry import PersonalData


class WebChatData(PersonalData):
    holds_none = {"webchat.WebChat": "The owner's sites and secret."}
