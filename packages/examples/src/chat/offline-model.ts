// Rules that stand in for an LLM. They see what a model would see, the prompts and the tool results, and nothing else.
import type { Message } from 'spancast';
import {
  type Answer,
  callsTool,
  type ScriptedModel,
  type ScriptedRequest,
  says,
  scriptedModel,
} from 'spancast/testing';

const MONEY = /\b(order|refund|money|pa(y|id)|card|[AB]\d\d)\b/i;
const BROKEN = /\b(broke|leak|crack|damag|repair|fix|work)/i;

function textOf({ content }: Message): string {
  if (!Array.isArray(content)) return content ?? '';
  return content.map((part) => (part.type === 'text' ? part.text : `<${part.type}>`)).join(' ');
}

function billing(said: string, earlier: string, result: string | undefined): Answer {
  if (result?.startsWith('A person refused')) return says('All right, I have not refunded it.');
  if (result?.startsWith('{')) {
    const { item, usd, status } = JSON.parse(result);
    return says(`Your ${item} ($${usd}) is ${status}.`);
  }
  if (result) return says(result.replace(/^Error: /, ''));
  const order = `${earlier} ${said}`.match(/\b[A-Z]\d\d\b/gi)?.at(-1);
  if (/^thank/i.test(said)) return says('You are welcome.');
  if (!order) return says('Which order is it? Try A17 or B22.');
  return /refund|money back/i.test(said)
    ? { ...callsTool('refund', { order }), content: 'I can do that.' }
    : callsTool('find_order', { order });
}

function reply({ messages, tools = [] }: ScriptedRequest): Answer {
  const at = messages.findLastIndex(({ role }) => role === 'user');
  const texts = messages.map(textOf);
  const [instructions = '', said = ''] = [texts[0], texts[at]];
  const hasPhoto = said.includes('<image_url>');
  const wanted = /refund/i.test(said)
    ? 'billing'
    : hasPhoto || BROKEN.test(said)
      ? 'repairs'
      : MONEY.test(said)
        ? 'billing'
        : '';
  const transfer = `transfer_to_${wanted}`;
  if (tools.some((tool) => tool.type === 'function' && tool.function.name === transfer)) return callsTool(transfer);
  if (instructions.startsWith('You greet'))
    return says('Hello! Is it about an order, or about a product that is broken?');
  if (instructions.startsWith('You help')) {
    return says(
      `${hasPhoto ? 'I have your photo, though rules cannot see. ' : ''}Unplug it, let it cool, and try again.`,
    );
  }
  const result = messages.at(-1)?.role === 'tool' ? texts.at(-1) : undefined;
  return billing(said, texts.slice(1, at).join(' '), result);
}

export function offlineModel(): ScriptedModel {
  return scriptedModel(reply);
}
