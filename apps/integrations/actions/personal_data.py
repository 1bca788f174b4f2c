from apps.privacy.registry import PersonalData


class ActionData(PersonalData):
    holds_none = {"integrations.Action": "Written by the owner. Its calls are stored with the turn's other tool calls."}
