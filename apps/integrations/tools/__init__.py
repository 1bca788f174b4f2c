"""What HTTP actions and the tools of MCP servers have in common."""
