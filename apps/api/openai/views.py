import itertools
import logging
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from typing import Any
from uuid import UUID

from django import db
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.views.decorators.csrf import csrf_exempt
from django_scopes import scope
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api import talking
from apps.api.base import WorkspaceView
from apps.api.errors import SERVER_ERROR
from apps.api.key_limits import Concern
from apps.api.openai.answers import Answer, NoAnswer
from apps.api.openai.formats import ChatFormat, Format, ResponseFormat
from apps.api.openai.questions import read_question
from apps.api.openai.retries import Attempt
from apps.api.openai.storing import store_question
from apps.bots.models import Bot
from apps.core.web.events import EVENT_STREAM, has_left
from apps.core.web.openai_errors import openai_error

logger = logging.getLogger(__name__)

STREAM_SECONDS = 300
HEAD_WAITS_SECONDS = 10  # Until a stream has begun, an error can still have its own status.
KEEP_ALIVE_SECONDS = 5


@extend_schema(exclude=True)
class OpenAiView(WorkspaceView):
    is_talking = True
    concerns = dict.fromkeys(("GET", "POST"), Concern.KEYS_BOTS)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # A client may accept only a stream.

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, NoAnswer):
            # Without the header, OpenAI's libraries would send a 409, a 429 or a 502 again.
            headers = {"X-Should-Retry": str(exc.pending).lower()} | (
                {"Retry-After": str(exc.wait)} if exc.wait else {}
            )
            return Response(openai_error(exc.status, exc.code, exc.detail), exc.status, headers=headers)
        response = super().handle_exception(exc)
        if isinstance(response, Response):  # An outage's answer has this shape already.
            error = response.data
            code = "invalid_api_key" if response.status_code == 401 else error["code"]
            response.data = openai_error(response.status_code, code, error["detail"], next(iter(error["fields"]), None))
        return response

    def bot_called(self, model: str) -> Bot:
        with suppress(ValueError, Bot.DoesNotExist):
            return self.bots.get(id=UUID(model))
        raise NotFound(
            "`model` must be the id of a bot that this key may reach. /v1/models lists them.", "model_not_found"
        )


class Models(OpenAiView):
    def get(self, request: Request) -> Response:
        return Response({"object": "list", "data": [_as_model(bot) for bot in self.bots.order_by("created_at")]})


class OneModel(OpenAiView):
    def get(self, request: Request, model: str) -> Response:
        return Response(_as_model(self.bot_called(model)))


def _as_model(bot: Bot) -> dict[str, Any]:
    created = int(bot.created_at.timestamp())
    return {"id": str(bot.id), "object": "model", "created": created, "owned_by": "remembot", "name": bot.name}


class AnsweringView(OpenAiView):
    format: type[Format]

    def post(self, request: Request) -> HttpResponseBase:
        question = read_question(request.data, self.format.messages_field)
        bot, attempt = self.bot_called(question.model), Attempt.of(request, self.key)
        talking.take_a_place_to_wait(self._scopes, bot)
        answer = Answer(bot, attempt.message(lambda: store_question(bot=bot, question=question)))
        written, seconds = self.format(question, answer), STREAM_SECONDS if question.stream else talking.WAIT_SECONDS
        pieces = _while_the_caller_waits(request, attempt, answer, seconds, as_written=question.stream)
        self._scopes.enter_context(closing(pieces))
        if not question.stream:
            list(pieces)
            return Response(written.whole())
        deadline = time.monotonic() + HEAD_WAITS_SECONDS
        first = next((piece for piece in pieces if piece or time.monotonic() >= deadline), "")
        events = _Holding(_events(written, itertools.chain([first], pieces)), self._scopes.pop_all())
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return StreamingHttpResponse(events, content_type=EVENT_STREAM, headers=headers)

    def handle_exception(self, exc: Exception) -> Response:
        response = super().handle_exception(exc)
        if response.status_code == 429 and hasattr(self, "key") and not isinstance(exc, NoAnswer):
            with suppress(RequestDataTooBig, db.Error), scope(workspace=self.key.workspace_id):
                Attempt.of(self.request, self.key).turn_away()
        return response


class ChatCompletions(AnsweringView):
    format = ChatFormat


class Responses(AnsweringView):
    format = ResponseFormat


def _while_the_caller_waits(
    request: Request, attempt: Attempt, answer: Answer, seconds: float, *, as_written: bool
) -> Generator[str]:
    """The turn goes on if the caller leaves. What they got is noted, for the sake of their next try."""
    answered = False
    try:
        for piece in answer.pieces(seconds, as_written=as_written):
            if has_left(request):
                raise NoAnswer(499, "caller_left", "The caller left before the answer.", pending=True)
            yield piece
        answered = True
    except NoAnswer as error:
        answered = not error.pending
        raise
    finally:
        with suppress(db.Error):  # The answer matters more than this note.
            attempt.end(answer.message, answered=answered)


def _events(written: Format, pieces: Iterator[str]) -> Iterator[str]:
    yield from written.opening()
    last_sent = time.monotonic()
    try:
        for piece in pieces:
            if piece or time.monotonic() - last_sent >= KEEP_ALIVE_SECONDS:
                yield written.piece(piece) if piece else ": waiting\n\n"
                last_sent = time.monotonic()
    except NoAnswer as error:
        yield written.failure(openai_error(error.status, error.code, error.detail))
    except Exception:
        logger.exception("A streamed answer failed.")
        yield written.failure(openai_error(500, "server_error", SERVER_ERROR))
    else:
        yield from written.ending()


class _Holding:
    """Keeps a request's scope and shares until its response is closed, even if nothing of it was read."""

    def __init__(self, events: Iterator[str], held: ExitStack) -> None:
        self._events, self.close = events, held.close

    def __iter__(self) -> Iterator[str]:
        return self._events


@csrf_exempt
def unknown_route(request: HttpRequest) -> JsonResponse:
    detail = "There is no such route. The base URL ends in /openai/v1, and has models, chat/completions and responses."
    return JsonResponse(openai_error(404, "unknown_url", detail), status=404)
