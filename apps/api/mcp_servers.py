from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Plain, WorkspaceView, route
from apps.bots.models import Bot
from apps.bots.validators import holds_no_token
from apps.integrations.mcp.approval import delete_tool, edit_tool
from apps.integrations.mcp.checks import check_server
from apps.integrations.mcp.definitions import fault_in_words
from apps.integrations.mcp.listing import tools_of
from apps.integrations.mcp.servers import LONGEST_NAME, add_server, counted_servers, delete_server, edit_server
from apps.integrations.models.mcp import McpServer, McpTool
from apps.integrations.models.tools import UserDetail


class McpServerFieldsSerializer(Plain):
    name = serializers.CharField(max_length=LONGEST_NAME, required=False, allow_blank=True, validators=[holds_no_token])
    url = serializers.CharField(help_text="Another scheme, host or port drops the stored token and headers.")
    token = serializers.CharField(required=False, allow_blank=True, help_text="A bearer token. It is never shown.")
    headers = serializers.DictField(
        child=serializers.CharField(), required=False, help_text="They replace the stored ones, and are never shown."
    )


class McpFailureSerializer(Plain):
    code = serializers.CharField(source="failure")
    detail = serializers.CharField(source="failure_in_words")


class McpServerSerializer(Plain):
    id = serializers.UUIDField()
    bot_id = serializers.UUIDField()
    name = serializers.CharField()
    url = serializers.CharField(help_text="A viewer gets only its origin, since it may hold a key.")
    has_token = serializers.BooleanField()
    header_names = serializers.ListField(child=serializers.CharField())
    tools_listed = serializers.IntegerField()
    tools_on = serializers.IntegerField()
    tools_to_review = serializers.IntegerField(help_text="They were on until they changed or vanished.")
    checked_at = serializers.DateTimeField()
    error = serializers.SerializerMethodField(help_text="Why the last check failed.")
    created_at = serializers.DateTimeField()

    @extend_schema_field(McpFailureSerializer(allow_null=True))
    def get_error(self, server: McpServer) -> Any:
        return McpFailureSerializer(server).data if server.failure else None


class McpToolFieldsSerializer(Plain):
    enabled = serializers.BooleanField()
    definition_hash = serializers.CharField(
        help_text="Needed to switch it on. If the definition has another by then, the answer is 409."
    )
    callers = serializers.ChoiceField(McpTool.Callers.values, help_text="At first, admins.")
    writes = serializers.BooleanField(help_text="It changes something, so a call is never repeated. At first, true.")
    confirm = serializers.BooleanField(help_text="The user confirms each call. At first, the same as `writes`.")
    filled = serializers.DictField(
        child=serializers.ChoiceField(UserDetail.values), help_text="The arguments that code fills in."
    )


class McpDefinitionSerializer(Plain):
    description = serializers.CharField()
    parameters = serializers.DictField()
    annotations = serializers.DictField()


class McpToolSerializer(McpToolFieldsSerializer, McpDefinitionSerializer):
    id = serializers.UUIDField()
    server_id = serializers.UUIDField()
    remote_name = serializers.CharField(help_text="What the server calls it.")
    name = serializers.CharField(help_text="What the model calls it. Empty until it is first approved.")
    state = serializers.ChoiceField(McpTool.State.values)
    reason = serializers.SerializerMethodField(help_text="Why it is unusable.")
    approved = McpDefinitionSerializer(allow_null=True, help_text="The definition that was last approved.")

    def get_reason(self, tool: McpTool) -> str:
        return fault_in_words(tool)


class ServerView(WorkspaceView):
    def readable(self, servers: list[McpServer]) -> list[McpServer]:
        for server in () if self.member.can_edit else servers:
            server.url = server.origin
        return servers

    def shown(self, server_id: UUID, status: int = 200) -> Response:
        [server] = self.readable([get_object_or_404(counted_servers(), id=server_id)])
        return Response(McpServerSerializer(server).data, status)


class BotMcpServers(ServerView):
    @route("List a bot's MCP servers", lists=McpServerSerializer)
    def get(self, request: Request, bot_id: UUID) -> Response:
        servers = counted_servers().filter(bot=get_object_or_404(Bot, id=bot_id))
        return self.page(servers, McpServerSerializer, by="created_at", each=self.readable)

    @route(
        "Add an MCP server, with its tools off", takes=McpServerFieldsSerializer, gives=McpServerSerializer, status=201
    )
    def post(self, request: Request, bot_id: UUID) -> Response:
        bot = get_object_or_404(Bot, id=bot_id)
        return self.shown(add_server(bot=bot, values=self.valid(McpServerFieldsSerializer)).id, 201)


class OneMcpServer(ServerView):
    @route("Read an MCP server", gives=McpServerSerializer)
    def get(self, request: Request, mcpserver_id: UUID) -> Response:
        return self.shown(mcpserver_id)

    @route("Change an MCP server", takes=McpServerFieldsSerializer, gives=McpServerSerializer)
    def patch(self, request: Request, mcpserver_id: UUID) -> Response:
        server = get_object_or_404(McpServer, id=mcpserver_id)
        return self.shown(edit_server(server=server, values=self.valid(McpServerFieldsSerializer, partial=True)).id)

    @route("Delete an MCP server and its tools")
    def delete(self, request: Request, mcpserver_id: UUID) -> Response:
        delete_server(server=get_object_or_404(McpServer, id=mcpserver_id))
        return Response(status=204)


class McpServerCheck(ServerView):
    @route("Ask an MCP server for its tools now", gives=McpServerSerializer)
    def post(self, request: Request, mcpserver_id: UUID) -> Response:
        return self.shown(check_server(server=get_object_or_404(McpServer, id=mcpserver_id)).id)


class McpServerTools(WorkspaceView):
    @route("List an MCP server's tools", lists=McpToolSerializer)
    def get(self, request: Request, mcpserver_id: UUID) -> Response:
        return self.page(tools_of(get_object_or_404(McpServer, id=mcpserver_id)), McpToolSerializer, by="remote_name")


class OneMcpTool(WorkspaceView):
    @route("Read an MCP tool", gives=McpToolSerializer)
    def get(self, request: Request, mcptool_id: UUID) -> Response:
        return Response(McpToolSerializer(get_object_or_404(McpTool, id=mcptool_id)).data)

    @route("Approve, change or switch off an MCP tool", takes=McpToolFieldsSerializer, gives=McpToolSerializer)
    def patch(self, request: Request, mcptool_id: UUID) -> Response:
        tool = get_object_or_404(McpTool, id=mcptool_id)
        edited = edit_tool(tool=tool, values=self.valid(McpToolFieldsSerializer, partial=True))
        return Response(McpToolSerializer(edited).data)

    @route("Delete an MCP tool that its server no longer lists")
    def delete(self, request: Request, mcptool_id: UUID) -> Response:
        delete_tool(tool=get_object_or_404(McpTool, id=mcptool_id))
        return Response(status=204)
