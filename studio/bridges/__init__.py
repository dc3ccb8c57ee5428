"""Front ends for other programs: Home Assistant, MCP clients and the desktop."""
