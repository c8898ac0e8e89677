// A real MCP server over stdio, for tools.test.ts.
import { McpServer } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const server = new McpServer({ name: 'shop', version: '1.0.0' });
const says = (text) => ({ content: [{ type: 'text', text }] });
let cancelled = 0;

server.registerTool(
  'orders.find',
  {
    description: 'Find an order',
    inputSchema: z.object({ id: z.string(), lines: z.int().optional() }),
    annotations: { readOnlyHint: true },
  },
  (args) => says(`found ${JSON.stringify(args)}`),
);
server.registerTool('stock', { outputSchema: z.object({ left: z.number() }) }, () => ({
  ...says('{"left":3}'),
  structuredContent: { left: 3 },
}));
server.registerTool('refund', { description: 'Refund' }, () => ({ ...says('The till is closed.'), isError: true }));
server.registerTool('crash', {}, () => process.exit(1));
server.registerTool(
  'wait',
  { inputSchema: z.object({}) },
  (_args, { mcpReq: { signal } }) =>
    new Promise((resolve) => {
      const stop = () => resolve(says(`${++cancelled}`));
      if (signal.aborted) stop();
      else signal.addEventListener('abort', stop);
    }),
);
server.registerTool('cancelled', {}, () => says(`${cancelled}`));

await server.connect(new StdioServerTransport());
