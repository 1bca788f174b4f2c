"""What every API view shares: the workspace's scope, roles, paging, and its entry in the schema."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from io import BytesIO
from typing import Any, TypeVar, cast
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import DataError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils import translation
from django_scopes import scope
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.pagination import CursorPagination
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.models import ApiKey, Member
from apps.accounts.roles import require
from apps.api.deleted_bots import hide_deleted_bots
from apps.api.key_limits import Concern, check_limits
from apps.api.parsing import JsonParser
from apps.api.throttling import count_request
from apps.api.unknown_fields import Contract, Problems, Route, Shape
from apps.bots.models import Bot
from apps.chats.channel_types import channel_names
from apps.core.errors import Refusal
from apps.core.web.bodies import declared_length
from apps.core.web.shares import workspace_share

Role = Member.Role
Method = TypeVar("Method", bound=Callable[..., Any])

PAGE_SIZE = 100
LARGEST_NUMBER = 2**31 - 1

_pages: dict[Shape, Shape] = {}  # Cached, because the schema needs a single class for each component name.


class Plain(serializers.Serializer[Any]):
    pass


class ChannelField(serializers.ChoiceField):
    """A choice of the registered channels whose properties have the values in `having`."""

    def __init__(self, having: dict[str, bool] | None = None, **more: Any) -> None:
        super().__init__(channel_names(**having or {}), **more)


class ErrorSerializer(Plain):
    code = serializers.CharField()
    detail = serializers.CharField()
    fields = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))  # type: ignore[assignment]


class PagingSerializer(Plain):
    limit = serializers.IntegerField(min_value=1, max_value=PAGE_SIZE, required=False)
    cursor = serializers.CharField(required=False, allow_blank=True, help_text="As `next` gives it.")


class ChatQuerySerializer(PagingSerializer):
    chat_id = serializers.UUIDField(required=False, help_text="Only this chat's.")


class Pages(CursorPagination):
    page_size = max_page_size = PAGE_SIZE
    page_size_query_param = "limit"


def seen_version(what: str, **more: Any) -> serializers.IntegerField:
    explanation = f"The version of {what} that you started from. If that has been changed since, the answer is 409."
    return serializers.IntegerField(
        min_value=0, max_value=LARGEST_NUMBER, required=False, help_text=explanation, **more
    )


def source_expired() -> serializers.BooleanField:
    """The `message_expired` field beside a `message_id`. List views should use select_related("source")."""
    return serializers.BooleanField(source="source.expired", default=False, help_text="Retention has blanked it.")


def route(
    summary: str,
    *,
    takes: Shape | None = None,
    gives: Any = None,
    lists: Shape | None = None,
    query: Shape | None = None,
    reads: Shape | None = None,
    status: int = 200,
) -> Callable[[Method], Method]:
    """Declares what a method takes and gives, for the schema and for refusing the rest.

    With neither `gives` nor `lists`, it answers 204. A client may send back what it or the view's GET gives. `reads`
    names the object's shape where that is neither.
    """
    contract = Contract(takes, gives, lists, query, reads)
    if lists:
        gives, query = _pages.setdefault(lists, _page_of(lists)), query or PagingSerializer
    responses = gives if isinstance(gives, dict) else {status if gives else 204: gives}
    parameters: Sequence[Any] = [query] if query else []
    describe = extend_schema(
        summary=summary, request=takes, parameters=parameters, responses=responses | {"4XX": ErrorSerializer}
    )

    def declare(method: Method) -> Method:
        vars(method)["contract"] = contract
        return describe(method)

    return declare


def _page_of(row: Shape) -> Shape:
    fields = {"results": row(many=True), "next": serializers.URLField(allow_null=True)}
    return type(row.__name__.replace("Serializer", "Page"), (Plain,), fields)


class WorkspaceView(APIView):
    key: ApiKey
    member: Member
    writers = Role.EDITOR  # Any member may read.
    concerns: Mapping[str, Concern] = {}  # By method, for those that do not concern just what their address names.
    is_talking = False  # Whether a key that is for talking only may call it.

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        with ExitStack() as self._scopes, translation.override("en"):
            return super().dispatch(request, *args, **kwargs)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        assert isinstance(request.auth, ApiKey)
        self.key, self.member = request.auth, request.auth.member
        count_request(self.member.workspace_id)
        self._scopes.enter_context(workspace_share(request, self.member.workspace_id))
        self._scopes.enter_context(scope(workspace=self.member.workspace_id))
        concern = self.concerns.get("GET" if request.method == "HEAD" else request.method or "", Concern.ITS_ADDRESS)
        check_limits(self.key, concern, kwargs, is_talking=self.is_talking)
        if request.method not in SAFE_METHODS and request.method in self.allowed_methods:
            require(self.member, self.writers)
        hide_deleted_bots(kwargs)
        if declared := Route.of(self, request.method or ""):
            self._route = declared
            unexpected_body = {} if declared.own.takes else declared.in_body(_unexpected_body(request), {})
            if problems := declared.in_query(request.query_params) | unexpected_body:
                raise serializers.ValidationError(problems)

    @property
    def bots(self) -> QuerySet[Bot]:
        """The bots that the key may reach."""
        return Bot.objects.filter(id=self.key.bot_id) if self.key.bot_id else Bot.objects.all()

    def page(
        self, rows: QuerySet[Any], shape: Shape, *, by: str, each: Callable[[list[Any]], Sequence[Any]] = list
    ) -> Response:
        """Return one page of `rows`. `each` converts the page's rows into the objects that `shape` serializes."""
        pages = Pages()
        pages.ordering = by
        try:
            found = pages.paginate_queryset(rows, self.request)
        except (ValueError, ValidationError, DataError):
            raise ParseError("The cursor is not valid. Follow `next` as it was given.") from None
        return Response({"results": shape(each(found or []), many=True).data, "next": pages.get_next_link()})

    def of_the_chat(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        """Filter `rows` by the `chat_id` query parameter, if it is given."""
        chat_id = self.query(ChatQuerySerializer).get("chat_id")
        return rows.filter(chat=chat_id) if chat_id else rows

    def valid(self, shape: Shape, *, partial: bool = False) -> dict[str, Any]:
        given = shape(data=self.request.data, partial=partial)
        return _checked(given, self._route.in_body(self.request.data, given.fields))

    def query(self, shape: Shape) -> dict[str, Any]:
        return _checked(shape(data=self.request.query_params.dict()), {})

    @property
    def sent(self) -> dict[str, Any]:
        """The body that `valid` has passed, with its read-only fields."""
        return cast("dict[str, Any]", self.request.data)

    def refuse_other_chat(self, chat_id: UUID | None, detail: str) -> None:
        """Call after `valid`. `chat_id` says whom an object reaches, so a changed one cannot simply be ignored."""
        if str(self.sent.get("chat_id", chat_id)) != str(chat_id):
            raise Refusal(detail, field="chat_id")


def _checked(given: serializers.Serializer[Any], unknown: Problems) -> dict[str, Any]:
    if not given.is_valid() or unknown:
        raise serializers.ValidationError(unknown | given.errors)
    return dict(given.validated_data)


def _unexpected_body(request: Request) -> dict[str, Any]:
    """The body of a request whose route takes none. The view's own parser may be one for uploads."""
    body = JsonParser().parse(BytesIO(), parser_context={"request": request}) if declared_length(request) else None
    if body and not isinstance(body, dict):
        raise serializers.ValidationError("This route takes no body.")
    return body or {}
