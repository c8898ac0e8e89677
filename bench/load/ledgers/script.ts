// What the model says. It repeats every canary that it is shown, so that a leak travels on into streams and records.
import { canariesIn, canaryOf } from '../plan.js';

export interface ChatRequest {
  readonly stream?: boolean;
  readonly max_tokens?: number;
  readonly max_completion_tokens?: number;
  readonly tools?: readonly { function: { name: string } }[];
  readonly messages: readonly { role: string; content: unknown }[];
}

export type Said = { readonly text: string } | { readonly tool: string; readonly args: object };

export function script({ tools, messages }: ChatRequest, body: string, random: () => number): Said {
  const [instructions, last] = [String(messages[0]?.content), String(messages.at(-1)?.content)];
  const echo = [...new Set(canariesIn(body))].map(canaryOf).join(' ');
  const json = (value: unknown): Said => ({ text: JSON.stringify(value) });
  if (messages.at(-1)?.role === 'tool') return { text: `The tool said: ${last} (${echo})` };
  if (tools?.[0]) {
    const { name } = tools[0].function;
    return { tool: name, args: name === 'pay' ? { job: Number(/Job (\d+)/.exec(last)?.[1]) } : {} };
  }
  if (instructions.startsWith('You supervise')) {
    const done = /<result from="\w+"[^>]*>\n(?!Failed)/.test(last);
    const tasks = [{ worker: 'search', task: `Look for ${echo}.` }];
    return json(done ? { action: 'finish', tasks: [] } : { action: 'delegate', tasks });
  }
  if (instructions.startsWith('You review')) return json({ passed: random() < 0.8, comment: 'Say more.' });
  if (instructions.startsWith('You classify')) return json({ label: random() < 0.8 ? 'yes' : 'no' });
  return { text: `Fine, ${echo}.` };
}
