import re
from typing import Any

from drf_spectacular.openapi import AutoSchema

from apps.api.unknown_fields import Route


class Operation(AutoSchema):
    """Groups the routes by the module that serves them, and names each after its view."""

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation and (body := operation.get("requestBody")) and (route := Route.of(self.view, self.method)):
            body["description"] = "Unknown fields are refused."
            if route.writes_an_object and route.ignored and "application/json" in body["content"]:
                names = ", ".join(f"`{name}`" for name in route.ignored)
                body["description"] += f" These may be sent back as they were read, and set nothing: {names}."
        return operation

    def get_tags(self) -> list[str]:
        return [type(self.view).__module__.rpartition(".")[2].replace("_", " ").capitalize().replace("Mcp", "MCP")]

    def get_operation_id(self) -> str:
        return self.method.lower() + re.sub("(?=[A-Z])", "_", type(self.view).__name__).lower()
