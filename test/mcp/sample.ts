import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { ask, role } from 'spancast';
import { mcpTools } from 'spancast/mcp';

export async function askShop(serverScript: string, question: string): Promise<string> {
  const client = new Client({ name: 'support', version: '1.0.0' });
  await client.connect(new StdioClientTransport({ command: 'node', args: [serverScript] }));
  try {
    const tools = await mcpTools(client, { only: ['orders.find'], readOnly: 'declared' });
    return await role({ instructions: 'You answer questions about orders.', tools }, () => ask(question))();
  } finally {
    await client.close();
  }
}
