"""Request bodies without Content-Length. Django treats them as empty, so a PATCH would succeed and change nothing."""

import io
import json
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings

_REFUSAL = {
    "code": "length_required",
    "detail": "An upload of more than 1 MB needs a Content-Length header.",
    "fields": {},
}


def with_known_length(application: WSGIApplication) -> WSGIApplication:
    """Buffers a body of unknown length, up to one byte past the limit, so that each view returns its own error."""

    def measuring(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not environ.get("CONTENT_LENGTH") and environ["REQUEST_METHOD"] in ("POST", "PUT", "PATCH"):
            body, most = io.BytesIO(), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            while body.tell() <= most and (piece := environ["wsgi.input"].read(most + 1 - body.tell())):
                body.write(piece)
            if body.tell() > most and environ.get("CONTENT_TYPE", "").lower().startswith("multipart/"):
                start_response("411 Length Required", [("Content-Type", "application/json")])
                return [json.dumps(_REFUSAL).encode()]
            environ |= {"CONTENT_LENGTH": str(body.tell()), "wsgi.input": body}
            body.seek(0)
        return application(environ, start_response)

    return measuring
