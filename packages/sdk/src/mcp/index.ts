export { type McpClient, type McpOptions, type McpTool, mcpTools } from './tools.js';
