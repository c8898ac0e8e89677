// Says where and why a replay has left its recording.
import { difference, sharedEnds } from './difference.js';
import { ReplayMismatchError } from './errors.js';
import { lastNameIn } from './paths.js';
import { ANY_MODEL, type Asked, type Entry, type Player, takesAnyModel } from './player.js';

const KIND_NAMES = {
  model: 'model call',
  tool: 'tool call',
  approval: 'approval',
  remote: 'remote call',
  guard: 'guard',
};
const ROLES_NAMED = 5;

const shown = (path: string): string => JSON.stringify(path || '/');

function nearest(player: Player, asked: Asked): Entry | undefined {
  const [form, recorded] = player.forms(asked, player.normalize);
  const distances = player.near(asked).map((entry) => {
    const [other = ''] = recorded(entry);
    const [start, end] = sharedEnds(form, other);
    return { entry, distance: Math.max(form.length, other.length) - start - end };
  });
  return distances.sort((a, b) => a.distance - b.distance)[0]?.entry;
}

/** The cause and the fix, where the team seems not to be the recorded one. `live` would then replay nothing. */
function otherTeam(player: Player, asked: Asked): string | undefined {
  if (player.recording.outcome === undefined || player.at(asked).length > 0) return undefined;
  const { entries } = player;
  const modelCalls = entries.filter(({ call }) => call.kind === 'model');
  const [form, recorded] = player.forms(asked, player.normalize);
  const moved = modelCalls.find((entry) => !entry.taken && recorded(entry).includes(form));
  if (moved) {
    return (
      `the recorded run made that request in ${shown(moved.call.path)}. A call is found by the names and the order ` +
      'of the members that lead to it. Replay on the team as it was recorded, or record it again.'
    );
  }
  const [first] = entries;
  if (!first || entries.some(({ taken }) => taken)) return undefined;
  const roles = [...new Set(modelCalls.map(({ call }) => shown(lastNameIn(call.path))))];
  const more = roles.length > ROLES_NAMED ? ` and ${roles.length - ROLES_NAMED} more` : '';
  const cast = roles.length > 0 ? `, and its model calls are by ${roles.slice(0, ROLES_NAMED).join(', ')}${more}` : '';
  return (
    `no call has matched, so the recording may be of another team. It begins in ${shown(first.call.path)}${cast}. ` +
    'Replay it on the agent or topology that was recorded, or record this one.'
  );
}

function whyNone(player: Player, asked: Asked): string {
  if (player.recording.outcome === undefined) return 'the recording is cut short, since its run never ended';
  const made = player.at(asked).length;
  if (made) return `the recorded run made only ${made} there`;
  const next = player.entries.find(({ taken }) => !taken);
  return `the recorded run made none there${next ? `, and its next was in ${shown(next.call.path)}` : ''}`;
}

/** For a call that has no answer. `name` is what `live` would take, and `why` replaces the search for a reason. */
export function mismatch(player: Player, asked: Asked, name: string | undefined, why?: string): ReplayMismatchError {
  const { kind, path } = asked;
  const where = `The replay left its recording at the ${KIND_NAMES[kind]} in ${shown(path)}`;
  const allow = name ? `add ${JSON.stringify(name)} to \`live\`` : 'use `resume`';
  const runIt = `${player.fork ? 'give a budget' : allow} to run it for real`;
  const recorded = why ? undefined : nearest(player, asked)?.call;
  if (!recorded) {
    const other = why ? undefined : otherTeam(player, asked);
    if (other) return new ReplayMismatchError(`${where}: ${other} If only this call is new, ${runIt}.`, path);
    return new ReplayMismatchError(`${where}: ${why ?? whyNone(player, asked)}. Record it again, or ${runIt}.`, path);
  }
  const before = takesAnyModel(asked) ? { ...(recorded.request as object), model: ANY_MODEL } : recorded.request;
  return new ReplayMismatchError(
    `${where}: its request has changed. If that is meant, ${runIt}. If it is a date or an id, mask it with \`normalize\`.`,
    path,
    difference(before, asked.request, player.normalize),
  );
}

/** Refuses a replay that has ended with recorded calls left over, since its output is then not the recorded run's. */
export function checkAllUsed({ unused }: Player): void {
  const [first] = unused;
  if (!first) return;
  throw new ReplayMismatchError(
    `The replay ended without making ${unused.length} of the recorded calls. The first is the ${KIND_NAMES[first.kind]} ` +
      `in ${shown(first.path)}. If that is meant, record the run again, or pass \`allowUnused: true\`.`,
    first.path,
  );
}
