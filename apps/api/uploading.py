from typing import Any

from django.core.exceptions import SuspiciousOperation
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.parsers import MultiPartParser

from apps.api.base import Plain, WorkspaceView
from apps.api.unknown_fields import Shape
from apps.billing.entitlements import require_plus
from apps.core.errors import Refusal
from apps.core.uploads import MEGABYTE, CappedUploadHandler
from apps.core.web.bodies import admitting_upload, declared_length


class UploadSerializer(Plain):
    file = serializers.FileField(allow_empty_file=True)


class UploadView(WorkspaceView):
    parser_classes = [MultiPartParser]

    def uploaded(self, largest: int, too_large: Refusal, shape: Shape = UploadSerializer) -> dict[str, Any]:
        """Validate an upload and return its fields. The plan and declared size are checked before the body is read."""
        require_plus(self.member.workspace)
        if declared_length(self.request) > largest + MEGABYTE:
            raise too_large
        self.request.upload_handlers[:] = [CappedUploadHandler(self.request, limit=largest)]
        try:
            with admitting_upload(self.request, self.member.workspace_id):
                values = self.valid(shape)
        except SuspiciousOperation:
            raise ParseError("The form has too many or too large parts. Send one, named `file`.") from None
        file = values.pop("file")
        return {"name": file.name, "size": file.size, "content": file, **values}
