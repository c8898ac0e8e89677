// The filters that the page's URL and a coding agent's tools both give.
import { z } from 'zod';
import { OUTCOMES, parseScoreTest, TIME_FORMS, timeOf } from '../../traces/src/internal.js';

function parsed<Value>(parse: (text: string) => Value | undefined, fix: string): z.ZodType<Value, string> {
  return z.string().transform((text, { issues }) => {
    const value = parse(text);
    if (value === undefined) issues.push({ code: 'custom', message: fix, input: text });
    return value as Value;
  });
}

const time = parsed(timeOf, TIME_FORMS);
const score = parsed((text) => {
  const test = parseScoreTest(text);
  return test && [test];
}, 'Give a name and a comparison, such as helpful<1 or stars>=4.');

export const Filters = z
  .object({
    text: z.string().describe('Words that were all said in the run: in inputs, replies, tool data or errors'),
    outcome: z.enum(OUTCOMES).transform((outcome) => [outcome]),
    agent: z.string(),
    role: z.string(),
    promptVersion: z.string(),
    model: z.string(),
    tool: z.string(),
    tenant: z.string(),
    conversation: z.string(),
    score: score.describe('Such as helpful<1'),
    since: time.describe('An age such as 2h or 7d, or an ISO date or time'),
    until: time,
    forks: z.boolean().describe('Forks and evaluations too'),
    plain: z.boolean().describe('Traces with no agent, model or tool too'),
  })
  .partial();
