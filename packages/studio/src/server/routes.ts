// What the page can ask. Each is a POST of JSON to /api/{name}, which keeps prompts and searches out of URLs.
import { z } from 'zod';
import { Filters } from '../filters.js';
import { comparisonOf } from '../views/comparison.js';
import { runView } from '../views/run.js';
import { TREND_GROUPS, trendsOf } from '../views/trends.js';
import type { Workbench } from '../workbench.js';

export const RUNS_A_PAGE = 50;
const MAX_TURNS = 10_000;

const id = z.string();
const text = z.string().optional();
const Cap = z.union([z.strictObject({ usd: z.number().positive() }), z.strictObject({ tokens: z.int().positive() })]);

export interface Route<Schema extends z.ZodType = z.ZodType, Answer = unknown> {
  readonly input: Schema;
  answer(bench: Workbench, input: z.output<Schema>, signal: AbortSignal): Answer | Promise<Answer>;
}

const route = <Schema extends z.ZodType, Answer>(
  input: Schema,
  answer: Route<Schema, Answer>['answer'],
): Route<Schema, Answer> => ({ input, answer });

export const ROUTES = {
  setup: route(z.object({}), (bench) => bench.setup),
  runs: route(Filters.extend({ after: text }), ({ lists }, query, signal) =>
    lists.runs({ ...query, limit: RUNS_A_PAGE, signal }),
  ),
  choices: route(z.object({}), ({ lists }) => lists.choices()),
  chat: route(
    z.object({ id, tenant: text, limit: z.int().min(1).max(MAX_TURNS) }),
    ({ lists }, { id, tenant, limit }) => lists.chat(id, tenant, limit),
  ),
  run: route(z.object({ id }), async (bench, { id }) => runView(await bench.run(id))),
  compare: route(z.object({ a: id, b: id }), async (bench, { a, b }) =>
    comparisonOf(await bench.run(a), await bench.run(b)),
  ),
  trends: route(Filters.extend({ by: z.enum(TREND_GROUPS).optional() }), ({ source }, { by, ...query }, signal) =>
    trendsOf(source, by, { ...query, signal }),
  ),
  score: route(z.object({ id, name: z.string(), value: z.number(), comment: text }), (bench, given) =>
    bench.score(given.id, given.name, given.value, given.comment),
  ),
  keep: route(z.object({ id, expect: text }), (bench, { id, expect }) => bench.keep(id, expect)),
  fork: route(
    z.object({ id, at: text, instructions: text, model: text, output: text, cap: Cap }),
    ({ forks }, request, signal) => {
      if (!forks) throw new Error('To fork, start the studio with --app, the module that exports your agents.');
      return forks.run(request, signal);
    },
  ),
};

type Routes = typeof ROUTES;
export type RouteName = keyof Routes;
export type InputOf<Name extends RouteName> = z.input<Routes[Name]['input']>;
export type AnswerOf<Name extends RouteName> = Routes[Name] extends Route<infer _, infer Answer> ? Answer : never;
