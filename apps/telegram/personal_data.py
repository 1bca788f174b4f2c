from apps.privacy.registry import PersonalData


class TelegramData(PersonalData):
    holds_none = {
        "telegram.Connection": "The bot's own username and secrets.",
        "telegram.StateNews": "Codes for why a bot had stopped.",
        "telegram.UploadedFile": "Ids of the owner's files.",
    }
