import type { Mail, RunResult, Topology } from '../../../sdk/src/internal.js';
import {
  ATTR,
  bounded,
  callerScope,
  currentScope,
  expectKnown,
  expectNumber,
  expectText,
  inScope,
  invalid,
  MAX_DELAY_MS,
  observe,
  step,
  throwIfAborted,
  trackBusy,
} from '../../../sdk/src/internal.js';
import { checkPrefix, DEFAULT_PREFIX } from '../client.js';
import { WEEK_MS } from '../stores/recordings.js';
import { callRemote } from './call.js';
import { type Connection, checkConnection, checkName } from './connect.js';
import { type ErrorClass, errorClasses } from './errors.js';
import { linkTo } from './link.js';
import { isMail } from './mail.js';
import { checkJson, checkNoKey } from './payload.js';
import { Route, type RouteSettings } from './route.js';
import { messagingSpan } from './spans.js';
import type { CollectOptions, ResumeOptions, RunStatus, StartedRun, StartOptions } from './started.js';
import * as started from './started.js';

export interface RemoteOptions {
  connection: Connection;
  /** Leads every key, and must be that of `serve`. Default `spancast`. */
  prefix?: string;
  /** Tells a supervisor or a planner what the member is for. */
  description?: string;
  /** Error classes of your own, so that `instanceof` holds for what the worker throws. */
  errors?: readonly ErrorClass[];
  /** For each call, its time in the queue included. */
  timeoutMs?: number;
  /** How long a new call waits for Redis, and for a worker to serve the name. Default 10,000. */
  waitMs?: number;
  /** How long a queued call goes on waiting with no Redis or no worker. Default 120,000. */
  outageMs?: number;
  /** How long Redis keeps a started run, or a call that failed, after its last step. Default seven days. */
  keepMs?: number;
  /** The largest input, with its briefing, and the largest output, as JSON. Default 1,048,576. */
  maxBytes?: number;
}

/** A member that runs on a worker. */
export type Remote<Input, Output> = Topology<Input, Output> & {
  /** Queues a run of its own, which goes on whatever becomes of this process. */
  start(input: Input, options?: StartOptions): Promise<StartedRun>;
  /** Waits for a started run, and gives or throws what `run` would. It can be collected more than once. */
  collect(runId: string, options?: CollectOptions): Promise<RunResult<Output>>;
  status(runId: string): Promise<RunStatus>;
  cancel(runId: string): Promise<void>;
  /** Goes on with a started run that waits for an approval, has failed or was cancelled. */
  resume(runId: string, options?: ResumeOptions): Promise<void>;
};

const DELAYS = ['timeoutMs', 'waitMs', 'outageMs'] as const;
/** The longest string that Redis holds. */
const MAX_BYTES = 512 * 2 ** 20;

function settingsOf(name: string, options: RemoteOptions): RouteSettings {
  const owner = 'remote()';
  checkName(name, owner);
  expectKnown(owner, options, ['connection', 'prefix', 'description', 'errors', ...DELAYS, 'keepMs', 'maxBytes']);
  const { prefix = DEFAULT_PREFIX, errors = [], waitMs = 10_000, outageMs = 120_000 } = options;
  const { keepMs = WEEK_MS, maxBytes = 2 ** 20 } = options;
  checkConnection(options.connection, owner);
  checkPrefix(prefix, owner);
  expectText(owner, 'description', options.description);
  if (!Array.isArray(errors) || !errors.every((type) => typeof type === 'function')) {
    throw invalid(owner, 'errors', 'a list of error classes', errors);
  }
  for (const key of DELAYS) expectNumber(owner, key, options[key], { min: 1, max: MAX_DELAY_MS });
  expectNumber(owner, 'keepMs', keepMs, { min: 1000, whole: true });
  expectNumber(owner, 'maxBytes', maxBytes, { min: 1024, max: MAX_BYTES, whole: true });
  return { name, prefix, waitMs, outageMs, keepMs, maxBytes, classes: errorClasses(errors) };
}

/** The member that `serve` runs under `name`. It connects on its first call, and keeps no process from ending. */
export function remote<Input = unknown, Output = unknown>(name: string, options: RemoteOptions): Remote<Input, Output> {
  const settings = settingsOf(name, options);
  const { connection, description, timeoutMs } = options;
  let route: Promise<Route> | undefined;
  const open = (): Promise<Route> => {
    route ??= linkTo(connection).then((link) => new Route(link, settings));
    return route;
  };

  /** A copy, since the input is sent later and the caller may change it meanwhile. */
  function checked(input: Input): unknown {
    const what = `The input of "${name}"`;
    checkJson(input, what, settings.maxBytes);
    checkNoKey(input, what, currentScope());
    return input === undefined ? undefined : JSON.parse(JSON.stringify(input));
  }

  function send(input: Input, mail?: Mail): Promise<unknown> {
    return bounded({ timeoutMs }, `The remote member "${name}"`, () => {
      const scope = currentScope();
      const sent = observe(messagingSpan('send', name, scope), async (span) => {
        throwIfAborted(scope.signal);
        return callRemote(settings, open, checked(input), mail, span);
      });
      trackBusy(scope.run, sent);
      return sent;
    });
  }

  async function member(input: Input, ...others: unknown[]): Promise<unknown> {
    const scope = callerScope();
    if (scope.run) return inScope(scope, () => send(input, others.find(isMail)));
    return step({ kind: 'workflow', name, attributes: { [ATTR.topology]: 'run' }, input, scope }, () => send(input));
  }

  const runs: Omit<Remote<Input, unknown>, 'name' | 'description'> = {
    async start(input, own = {}) {
      const copy = checked(input);
      return started.start(await open(), copy, { timeoutMs, ...own });
    },
    collect: async (runId, own = {}) => started.collect(await open(), runId, own),
    status: async (runId) => started.status(await open(), runId),
    cancel: async (runId) => started.cancel(await open(), runId),
    resume: async (runId, own = {}) => started.resume(await open(), runId, own),
  };
  Object.defineProperties(member, { name: { value: name }, description: { value: description } });
  return Object.assign(member, runs) as Remote<Input, Output>;
}
