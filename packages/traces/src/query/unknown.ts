// Why a query has found nothing: a name in it that no run has, which is most often misspelt.
import type { TraceSource } from '../read/model.js';
import type { RunFacts } from './catalog.js';
import { catalogFor, type Query } from './find.js';

const NAMES_SHOWN = 10;

type Names = (run: RunFacts) => readonly (string | undefined)[];

const called =
  (kind: 'llm' | 'tool'): Names =>
  ({ work }) =>
    work.map((one) => (one.kind === kind ? one.name : undefined));

const NAMES = {
  agent: ({ agents }) => agents,
  role: ({ work }) => work.map(({ role }) => role),
  model: called('llm'),
  tool: called('tool'),
  tenant: ({ tenant }) => [tenant],
  score: ({ scores }) => scores.map(({ name }) => name),
} satisfies Record<string, Names>;

/** A sentence for each such name, with those that the latest runs have in its place. */
export async function unknownNames(source: TraceSource, query: Query): Promise<string[]> {
  const asked = (Object.keys(NAMES) as (keyof typeof NAMES)[]).flatMap((what) =>
    (what === 'score' ? (query.score ?? []).map(({ name }) => name) : [query[what]]).flatMap((name) =>
      name === undefined ? [] : [{ what, name }],
    ),
  );
  const runs = asked.length > 0 ? (await catalogFor(source, query)).runs : [];
  return asked.flatMap(({ what, name }) => {
    const known = [...new Set(runs.flatMap<string | undefined>(NAMES[what]))].filter(Boolean);
    if (runs.length === 0 || known.includes(name)) return [];
    const some = known.slice(0, NAMES_SHOWN).join(', ') + (known.length > NAMES_SHOWN ? ', …' : '');
    return [`No run has the ${what} ${JSON.stringify(name)}.${some && ` They have: ${some}.`}`];
  });
}
