from apps.privacy.registry import PersonalData


class McpData(PersonalData):
    holds_none = {
        "integrations.McpServer": "Written by the owner.",
        "integrations.McpTool": "A server's description of a tool. Calls and results are in the chat's rounds.",
    }
