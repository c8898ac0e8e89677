export { type McpClient, type McpOptions, mcpTools } from './tools.js';
