import type { Mail, OpenSpan, Scope } from '../../../sdk/src/internal.js';
import {
  addServers,
  admitApart,
  afterAbandoned,
  borrowRounds,
  canonical,
  checkHasTenant,
  claimEffect,
  digest,
  idempotencyKey,
  inConversation,
  journalOf,
  markDegraded,
  markSideEffect,
  modelAsked,
  Place,
  pathIn,
  recorderOf,
  said,
  toText,
  withoutCredentials,
} from '../../../sdk/src/internal.js';
import { carryBriefing } from './carry-scope.js';
import { Effects } from './effects.js';
import type { Result } from './format.js';
import { Jobs, type Saved } from './jobs.js';
import { Courier, repost } from './mail.js';
import { learnDeeds } from './rounds.js';
import type { Route, RouteSettings } from './route.js';
import { leaveUnread } from './unread.js';
import { withoutWording } from './wording.js';

function learnSent({ inputs }: Scope, given: unknown, sentTo: NonNullable<Result['sentTo']>): void {
  for (const [index, input] of inputs.entries()) {
    addServers(input, sentTo[index] ?? []);
    if (input.text() === toText(given)) addServers(input, sentTo[inputs.length] ?? []);
  }
}

/**
 * Version 1 left no trace of an unfinished call in the caller's recording, and keyed its job on the briefing as it was
 * worded, in which a document was a goal too.
 */
async function firstVersionKey(
  route: Route,
  scope: Scope,
  request: object,
  keyFor: (request: unknown) => string,
): Promise<string | undefined> {
  for (const form of [request, { ...request, goal: scope.goal ?? scope.inputs[0]?.text() }]) {
    if ((await route.lines(keyFor(form))).length > 0) return keyFor(form);
  }
  return undefined;
}

/** `open` is not called in a replay, which so needs no Redis. */
export async function callRemote(
  { name, classes, maxBytes }: RouteSettings,
  open: () => Promise<Route>,
  input: unknown,
  mail: Mail | undefined,
  span: OpenSpan,
): Promise<unknown> {
  const { scope } = span.spec;
  // The input leaves this process, as it does for a model.
  modelAsked(scope.holder);
  const journal = journalOf(scope);
  const recorder = recorderOf(scope);
  const player = recorder?.player;
  const asWorded = { name, input, ...carryBriefing(scope) };
  const request = withoutCredentials(withoutWording(asWorded));
  const hash = digest(canonical(request));
  const claim = claimEffect(journal, scope.path, digest(canonical({ name, input: withoutWording(input) })));
  const path = pathIn(journal, claim.path);
  // Neither id is random, so that a caller that is resumed finds the job's recording and its tools keep their keys.
  const keyFor = (form: unknown): string =>
    digest(JSON.stringify([journal.runId, scope.tenant, path, digest(canonical(form)), ...inConversation(scope)]));
  const ids = { key: keyFor(request), workId: idempotencyKey(scope, claim) };
  const place = recorder && new Place(recorder, { kind: 'remote', scope, hash, request, names: [name] });
  const effects = place && new Effects(recorder, place.asked, scope, name, ids);
  const resuming = player?.mode === 'resume';
  let jobs: Jobs | undefined;
  let passOn: (() => void) | undefined;
  const perform = async (): Promise<Saved> => {
    checkHasTenant(scope);
    const given = await admitApart({ scope, name, args: input });
    if (given) return { value: { output: given.result } };
    await effects?.find();
    const route = await open();
    const oldKey = resuming && player.recording.origin === 1 && (await firstVersionKey(route, scope, asWorded, keyFor));
    if (effects && oldKey) effects.ids = { ...effects.ids, key: oldKey };
    jobs = new Jobs(route, span, input, effects?.ids ?? ids, mail && new Courier(mail, maxBytes), effects);
    const send = jobs.perform.bind(jobs, resuming);
    return afterAbandoned(scope, async () => {
      passOn = await borrowRounds(scope);
      return send();
    });
  };
  try {
    const restore = (result: unknown): Saved => structuredClone(result as Saved);
    const effect = (): Effects['effect'] => effects?.effect;
    const performer = { span, perform, effect, save: restore, restore, errorClasses: classes };
    const saved = await (place?.fill<Saved>(performer) ?? perform());
    effects?.settle();
    jobs?.release(true);
    if (mail && !jobs) await repost(saved.letters ?? [], mail);
    learnSent(scope, input, saved.sentTo ?? []);
    learnDeeds(scope, saved.deeds);
    for (const saying of saved.sayings ?? []) said(saying);
    if (saved.degraded) markDegraded(scope);
    if (saved.hadSideEffect) markSideEffect(scope);
    return saved.value.output;
  } catch (error) {
    claim.release();
    jobs?.release(false);
    const { key, deeds } = (!jobs && effects?.recorded) || {};
    learnDeeds(scope, deeds);
    if (resuming && key && !deeds) leaveUnread(scope, name, { key, isPosted: true });
    throw error;
  } finally {
    passOn?.();
  }
}
