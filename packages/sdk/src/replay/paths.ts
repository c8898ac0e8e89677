// What a call's path says of it: /pipeline/each/clerk:~{item}#1/clerk.clerk/pay({arguments}-0)#1/…

/** The round of a task (`writer:t1#2`) and the attempt of a tool call (`pay(…)#2`): both do the same work again. */
const REPEAT = /(:[^/:]*|\([0-9a-f]{32}-\d+\))#\d+(?=\/|$)/g;
const TOOL_CALL = /\([0-9a-f]{32}-\d+\)(?=#\d+(?:\/|$))/;
/** The delivery of a network's request that the work follows from. It is a round, which no recording or key holds. */
const DELIVERY = /\/\^:m[0-9a-z]+#\d(?=\/)/g;
/** What places a message in its team: task, item, turn and id. */
const PLACE = /[:#@][^/]*/g;
export const ITEM = /~[0-9a-f]{16}-\d+/g;
const UNIT = new RegExp(`${ITEM.source}|${TOOL_CALL.source}`, 'g');

export const isInsideTool = (path: string): boolean => TOOL_CALL.test(path);

export const storedPath = (path: string): string => path.replace(DELIVERY, '');

/** `path` from the start of the journal's run, so that it does not depend on what that run is inside. */
export const pathIn = (journal: { readonly basePath: string }, path: string): string =>
  storedPath(path.slice(journal.basePath.length));

/** The same for every round and attempt of one piece of work. */
export const withoutRounds = (path: string): string => storedPath(path).replace(REPEAT, '$1');

/** Who does the work and, in a tool call, with which arguments. The same wherever the task stands in its team. */
export const whoOf = (path: string): string =>
  storedPath(path)
    .replace(PLACE, '')
    .replace(/(?<=\([0-9a-f]{32})-\d+(?=\))/g, '');

export const parentOf = (path: string): string => path.slice(0, path.lastIndexOf('/'));

export const lastNameIn = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

export const itemsIn = (path: string): string[] => path.match(ITEM) ?? [];

/** The innermost item of a list that the path leads through. */
export const itemOf = (path: string): string | undefined => itemsIn(path).at(-1);

/** What is judged alone in a resume: the innermost item or tool call around `path`, or else the run. */
export const unitOf = (path: string): string => path.match(UNIT)?.at(-1) ?? '';

/** Who works, and on which items. */
export const workerOf = (path: string): string => whoOf(path) + itemsIn(path).join('');

/** False for most first rounds, which so need no search. */
export const mayBeRework = (path: string): boolean => /#(?!1\/)\d+\//.test(`${path}/`);

/** The task that a part of a path names, whoever does or reviews it, and its round. */
function roundOf(part = ''): { task: string; round: number } {
  const [, task = part, round = 1] = /([:(].*?)(?:#(\d+))?$/.exec(part) ?? [];
  return { task, round: Number(round) };
}

/** A test of whether a path lies in a later round than `earlier` does, of the task that `now` does again. */
export function laterThan(earlier: string, now: string): (path: string) => boolean {
  const [before, parts] = [earlier.split('/'), now.split('/')];
  const depth = before.findIndex((part, index) => part !== parts[index]);
  const around = `${before.slice(0, depth).join('/')}/`;
  const { task, round } = roundOf(before[depth]);
  return (path) => {
    const other = roundOf(path.split('/')[depth]);
    return path.startsWith(around) && other.task === task && other.round > round;
  };
}

export const isReworkOf = (earlier: string, now: string): boolean => laterThan(earlier, now)(now);
