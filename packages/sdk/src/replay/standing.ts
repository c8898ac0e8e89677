// Which of the recorded calls stand in a resume, and which are tried again.
import { hasAnswer, type RecordedCall, type Recording } from './format.js';
import { itemOf } from './paths.js';

const succeeded = ({ result, aborted, rejected }: RecordedCall): boolean =>
  result !== undefined && !aborted && !rejected;

/** Whether the run went on from a failure or an abort. If so it must come again, or all that followed would change. */
function gotOver({ calls, outcome }: Recording): (call: RecordedCall, order: number) => boolean {
  // By path, by item, and under undefined for the calls outside any item.
  const lastSuccess = new Map<string | undefined, number>();
  for (const [order, call] of calls.entries()) {
    if (succeeded(call)) lastSuccess.set(call.path, order).set(itemOf(call.path), order);
  }
  const lastOfAll = calls.findLastIndex(succeeded);
  return ({ path }, order) => {
    const wentOn = (where: string | undefined): boolean => order < (lastSuccess.get(where) ?? -1);
    if (outcome === 'ok') return true;
    if (outcome === 'failed') return wentOn(path);
    const item = itemOf(path);
    // A run that ended with items missing is resumed for the sake of those items.
    if (item) return wentOn(item) || (outcome !== 'degraded' && wentOn(undefined));
    return outcome === 'degraded' || outcome === 'waiting' || order < lastOfAll;
  };
}

/** For each call, what a resume is given of it, if anything. A tool's own error is an answer like any other. */
export function standingCalls(recording: Recording): (RecordedCall | undefined)[] {
  const stands = gotOver(recording);
  return recording.calls.map((call, order) => {
    if (stands(call, order) && !call.unhandled) return call;
    return hasAnswer(call) && !call.rejected ? { ...call, aborted: undefined } : undefined;
  });
}
