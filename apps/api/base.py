"""What every API view shares: the workspace's scope, and paging."""

from contextlib import ExitStack
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django_scopes import scope
from rest_framework.exceptions import ParseError
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.views import APIView

from apps.accounts.models import Member


class Pages(CursorPagination):
    page_size = max_page_size = 100
    page_size_query_param = "limit"


class WorkspaceView(APIView):
    member: Member

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        with ExitStack() as self._scopes:
            return super().dispatch(request, *args, **kwargs)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        assert isinstance(request.auth, Member)
        self.member = request.auth
        self._scopes.enter_context(scope(workspace=self.member.workspace_id))

    def page(self, rows: QuerySet[Any], serializer: type[BaseSerializer[Any]], *, by: str) -> Response:
        pages = Pages()
        pages.ordering = by
        try:
            results = serializer(pages.paginate_queryset(rows, self.request), many=True).data
        except (ValueError, ValidationError):
            raise ParseError("The cursor is not valid. Follow `next` as it was given.") from None
        return Response({"results": results, "next": pages.get_next_link()})

    def valid(self, serializer: type[BaseSerializer[Any]], *, partial: bool = False) -> dict[str, Any]:
        given = serializer(data=self.request.data, partial=partial)
        given.is_valid(raise_exception=True)
        return dict(given.validated_data)
