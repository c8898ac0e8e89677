import { ATTR } from '../../../sdk/src/internal.js';
import type { TraceSummary } from '../read/model.js';
import { titleOf } from './describe.js';
import type { Run } from './run.js';
import { actor } from './step.js';

/** Reading a larger trace would slow a list of runs. */
export const SMALL_TRACE_SPANS = 1000;

/** A run of one role is named as that role is in a tree: `support.answer`. */
export function runName({ name, attributes }: TraceSummary): string {
  const bare = name.replace(/^invoke_\w+ /, '');
  const role = attributes[ATTR.role];
  return name.startsWith('invoke_agent ') && typeof role === 'string' ? actor(bare, role).label : bare;
}

/** A `run()` that was given no name, and a fork, go by that of its only child. */
export function tellingName({ summary, steps }: Run): string {
  const name = runName(summary);
  const [only, ...others] =
    (name === (summary.fork ? 'fork' : 'run') && steps.find(({ span }) => span.name === summary.name)?.children) || [];
  return only && others.length === 0 ? titleOf(only) : name;
}
