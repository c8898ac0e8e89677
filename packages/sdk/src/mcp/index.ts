export type { McpClient } from './call.js';
export { type McpOptions, type McpTool, mcpTools } from './tools.js';
