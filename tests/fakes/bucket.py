"""As much of S3 as storing, fetching and deleting a small file takes."""

from tests.fakes.server import Fake


class Bucket(Fake):
    def reset(self):
        self.files, self.down = {}, False

    def parse(self, body):
        return body

    def handle(self, request, body):
        if self.down:
            request.answer(403, b"")
        elif request.command == "PUT":
            self.files[request.path] = body
            request.answer(200, b"", {"ETag": '"1"'})
        elif request.command == "DELETE":
            self.files.pop(request.path, None)
            request.answer(200, b"")
        else:
            request.answer(200 if request.path in self.files else 404, self.files.get(request.path, b""))
