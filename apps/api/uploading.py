from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.core.files.uploadedfile import UploadedFile
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.parsers import MultiPartParser

from apps.api.base import Plain, WorkspaceView
from apps.billing.entitlements import require_plus
from apps.core.errors import Refusal
from apps.core.uploads import MEGABYTE, CappedUploadHandler


class UploadSerializer(Plain):
    file = serializers.FileField(allow_empty_file=True)


class UploadView(WorkspaceView):
    parser_classes = [MultiPartParser]

    def uploaded(self, largest: int, too_large: Refusal) -> dict[str, Any]:
        """The file's name, size and content. What would be refused anyway is refused before it is received."""
        require_plus(self.member.workspace)
        length = self.request.META.get("CONTENT_LENGTH", "")
        if length.isdecimal() and int(length) > largest + MEGABYTE:
            raise too_large
        self.request.upload_handlers[:] = [CappedUploadHandler(self.request, limit=largest)]
        try:
            file: UploadedFile[bytes] = self.valid(UploadSerializer)["file"]
        except SuspiciousOperation:
            raise ParseError("The form has too many or too large parts. Send one, named `file`.") from None
        return {"name": file.name, "size": file.size, "content": file}
