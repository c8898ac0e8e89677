// A guard in a recording. Its calls have seen the input as it came, so its verdict is kept in their place.
import type { Judged, Screening } from '../model/verdicts.js';
import { namedJson, outline } from '../scope/masks.js';
import type { RunState, Scope } from '../scope/scope.js';
import { withoutCredentials } from '../telemetry/secrets.js';
import { canonical, digest, fieldsOf } from '../values/json.js';
import { ReplayMismatchError } from './errors.js';
import { Place } from './recorded.js';
import { newJournal, recorderOf } from './recorder.js';
import { decode, encode } from './values.js';

interface Request {
  /** As the guard left it. */
  readonly input: unknown;
  /** Tells which input it was given. A digest of that one would let a guess at what was masked be checked. */
  readonly outline: string;
}

interface Saved extends Omit<Judged, 'input'> {
  readonly replaced: boolean;
}

const kept = (value: unknown): unknown => withoutCredentials(encode(value).value);

const outlineOf = (given: string, left: unknown): string => digest(outline(given, left));

export async function recordedVerdict(
  { span, name, input, scope: apart }: Screening,
  judge: (scope: Scope) => Promise<Judged>,
): Promise<Judged> {
  const { scope } = span.spec;
  const recorder = recorderOf(scope);
  const player = recorder?.player;
  const isLive = player?.isLive([name]) === true;
  const run = { ...apart.run, journal: { ...newJournal(apart.run?.runId ?? '', undefined), span } } as RunState;
  const unrecorded = { ...apart, run, isReplay: apart.isReplay && !isLive && !player?.fork?.mayPay };
  if (!recorder) return judge(unrecorded);

  const given = namedJson(kept(input));
  const placeOf = (request: Partial<Request>): Place =>
    new Place(recorder, {
      kind: 'guard',
      scope,
      hash: digest(canonical(request)),
      request,
      names: [name],
      mayRun: true,
    });
  const fits = ({ input: left, outline }: Partial<Request>): boolean =>
    namedJson(left) === given || outlineOf(given, left) === outline;
  const { asked } = placeOf({});
  const requests = player && !isLive ? player.near(asked).map(({ call }) => fieldsOf(call.request)) : [];
  const recorded = requests.find(fits);

  // Before its place is taken, which depends on the verdict, and so that no error of the guard's is recorded.
  const judged = recorded
    ? undefined
    : await judge(unrecorded).catch((error) => {
        if (!(error instanceof ReplayMismatchError)) throw error;
        const message = `The recording has no verdict on this input, and its guard asks a model. Add "${name}" to \`live\`.`;
        throw recorder.halt(new ReplayMismatchError(message, asked.path));
      });
  const left = judged && kept(judged.input);
  const request = recorded ?? { input: left, outline: outlineOf(given, left) };
  const perform = async (): Promise<Judged> => judged ?? judge(unrecorded);
  return placeOf(request).fill({
    span,
    perform,
    save: ({ passed, comment, input: to }): Saved => ({ passed, comment, replaced: namedJson(kept(to)) !== given }),
    restore(result) {
      const { passed, comment, replaced } = result as Saved;
      return judged ?? { passed, comment, input: replaced ? decode(request.input) : input };
    },
  });
}
