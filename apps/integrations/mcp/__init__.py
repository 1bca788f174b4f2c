"""The tools of owners' MCP servers, over streamable HTTP."""

CHECK_MCP_SERVER = "integrations.check_mcp_server"
