// A service that uses three clients, under one budget for each tenant. Its calls are as they were without Spancast.
import { createServer, type Server } from 'node:http';
import { text } from 'node:stream/consumers';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { streamText } from 'ai';
import OpenAI from 'openai';
import { Budget, BudgetExceededError, instrument, run } from 'spancast';

instrument();

export interface Servers {
  readonly openai?: { readonly baseURL?: string; readonly apiKey?: string };
  readonly anthropic?: { readonly baseURL?: string; readonly apiKey?: string };
}

export function ticketService(servers: Servers, tokensPerTenant: number): Server {
  const openai = new OpenAI(servers.openai);
  const anthropic = new Anthropic(servers.anthropic);
  const translator = createOpenAI(servers.openai).chat('gpt-4o-mini');
  const budget = new Budget({ name: 'tickets', tokens: tokensPerTenant, perTenant: true });

  async function answer(ticket: string): Promise<{ topic: string; reply: string; french: string }> {
    const triage = await openai.chat.completions.create({
      model: 'gpt-4o-mini',
      max_tokens: 10,
      messages: [{ role: 'user', content: `In one word, what is this about? ${ticket}` }],
    });
    const draft = await anthropic.messages.create({
      model: 'claude-haiku-4-5',
      max_tokens: 60,
      system: 'You answer customers in one sentence.',
      messages: [{ role: 'user', content: ticket }],
    });
    const reply = draft.content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    const french = await streamText({ model: translator, maxOutputTokens: 60, prompt: `In French: ${reply}` }).text;
    return { topic: triage.choices[0]?.message.content ?? '', reply, french };
  }

  return createServer(async (request, response) => {
    const send = (status: number, body: object): unknown =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    try {
      const ticket = await text(request);
      // A real service takes the tenant from whoever has signed in.
      const tenant = String(request.headers['x-tenant'] ?? 'demo');
      const { output, usage } = await run(() => answer(ticket), { name: 'ticket', tenant, budget });
      send(200, { ...output, tokens: usage.totalTokens, usd: usage.usd });
    } catch (error) {
      const isSpent = [error, (error as Error).cause].some((one) => one instanceof BudgetExceededError);
      if (!isSpent) console.error(error);
      send(isSpent ? 402 : 500, { error: isSpent ? 'The budget is spent.' : 'The ticket could not be answered.' });
    }
  });
}
