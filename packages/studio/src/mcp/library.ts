// The build puts the library in this module's place, so that `spancast mcp` needs nothing more installed.
export { McpServer } from '@modelcontextprotocol/server';
export { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
