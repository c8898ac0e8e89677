// Rules that stand in for an LLM. They see what a model would see, the prompts and the tool results, and nothing else.
import {
  type Answer,
  callsTool,
  type ScriptedModel,
  type ScriptedRequest,
  says,
  scriptedModel,
} from 'spancast/testing';

/** Like a hasty model, the supervisor takes only this many parts of a question until a reviewer objects. */
const HASTY_PARTS = 2;

const POLICY_WORDS: Readonly<Record<string, RegExp>> = {
  returns: /\b(return|refund|send \w+ back)/i,
  shipping: /\b(ship|deliver|arriv)/i,
  warranty: /\b(warrant|guarantee|repair)/i,
};

interface Part {
  readonly topic: string;
  readonly text: string;
}

const section = (text: string, tag: string): string | undefined =>
  text.match(new RegExp(`<(${tag}_*)>\\n([\\s\\S]*?)\\n</\\1>`))?.[2];

const policyIn = (text: string): string | undefined =>
  Object.keys(POLICY_WORDS).find((key) => POLICY_WORDS[key]?.test(text));

/** "a light laptop under $900" gives "laptop": the last word before the details begin. */
function productIn(clause: string): string | undefined {
  const phrase = clause.match(/(?:^|\b(?:need|want|for|sell|have|recommend|suggest|find|which|an?) )(.+)/i)?.[1] ?? '';
  const known = clause.match(/\b(laptop|headphone|monitor|keyboard)/i)?.[1];
  const named = /^an? |\b(need|want|sell|recommend|suggest) /i.test(clause)
    ? phrase.split(/ (?:under|below|for|with|that|at|to) /i)[0]?.match(/([\p{L}-]+)\W*$/u)?.[1]
    : undefined;
  return (known ?? named)?.toLowerCase();
}

/** Splits a question into one part for each product or policy. A clause with neither joins the one before. */
function partsOf(question: string): Part[] {
  const parts: Part[] = [];
  for (const text of question.split(/[.?!;,](?:\s+|$)|\s+(?:and|plus)\s+/i).map((clause) => clause.trim())) {
    const topic = policyIn(text) ?? productIn(text.replace(/^(and|also) /i, ''));
    const last = parts.at(-1);
    if (topic && !parts.some((part) => part.topic === topic)) parts.push({ topic, text });
    else if (last && text) parts[parts.length - 1] = { ...last, text: `${last.text}, ${text}` };
  }
  return parts.length > 0 ? parts : [{ topic: '', text: question }];
}

function supervise(prompt: string): Answer {
  if (/^<result_* from=/m.test(prompt)) return says({ action: 'finish', tasks: [] });
  const parts = partsOf(section(prompt, 'request') ?? prompt);
  const taken = section(prompt, 'feedback') ? parts : parts.slice(0, HASTY_PARTS);
  const tasks = taken.map(({ topic, text }) => ({ worker: topic in POLICY_WORDS ? 'policies' : 'finder', task: text }));
  return says({ action: 'delegate', tasks });
}

function find(task: string, found: string | undefined): Answer {
  const limit = task.match(/(?:under|below|up to|less than|at most|max\w*|budget\D{0,8})\s*\$?(\d[\d,]*)/i)?.[1];
  if (found === undefined)
    return callsTool('search', { query: task, maxPrice: limit && Number(limit.replaceAll(',', '')) });
  const [best] = JSON.parse(found) as { name: string; category: string; price: number; features: string[] }[];
  if (!best) return says(`The catalogue has no match for "${task}".`);
  return says(`Best ${best.category} for you: ${best.name}, $${best.price} (${best.features.join(', ')}).`);
}

function review(prompt: string): Answer {
  const answer = section(prompt, 'result') ?? '';
  const missing = partsOf(section(prompt, 'request') ?? '').filter(
    ({ topic }) => !(POLICY_WORDS[topic]?.test(answer) ?? answer.toLowerCase().includes(topic)),
  );
  const comment = missing.length > 0 ? `Not answered: ${missing.map(({ text }) => `"${text}"`).join(', ')}` : '';
  return says({ passed: missing.length === 0, comment });
}

function reply({ messages }: ScriptedRequest): Answer {
  const said = (role: string): string | undefined => messages.findLast((m) => m.role === role)?.content?.toString();
  const [instructions = '', prompt = '', toolResult] = [said('system'), said('user'), said('tool')];
  const task = section(prompt, 'task') ?? section(prompt, 'request') ?? prompt;
  if (instructions.startsWith('You supervise')) return supervise(prompt);
  if (instructions.startsWith('You find')) return find(task, toolResult);
  if (instructions.startsWith('You explain'))
    return toolResult ? says(toolResult) : callsTool('policy', { topic: policyIn(task) });
  if (instructions.startsWith('You review')) return review(prompt);
  return says(prompt.match(/^Findings:\n([\s\S]*?)\n\nJoin the findings/m)?.[1] ?? '');
}

export function offlineModel(): ScriptedModel {
  return scriptedModel(reply);
}
