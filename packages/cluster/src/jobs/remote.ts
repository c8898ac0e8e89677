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
import { OUTAGE_MS } from './format.js';
import { linkTo } from './link.js';
import { isMail } from './mail.js';
import { checkJson, checkNoKey } from './payload.js';
import { Route, type RouteSettings } from './route.js';
import { messagingSpan } from './spans.js';
import type { CollectOptions, ResumeOptions, RunStatus, StartedRun, StartOptions } from './started.js';
import * as started from './started.js';

export interface RemoteOptions {
  /** Remote members with one `connection` share two sockets. Redis Cluster is refused. */
  connection: Connection;
  /** Leads every key, and must be that of `serve`. Up to 100 characters. Default `spancast`. */
  prefix?: string;
  /** Tells a supervisor or a planner what the member is for. */
  description?: string;
  /**
   * Error classes of your own, so that `instanceof` holds for what the worker throws. Others come back as an `Error` of
   * their name. Of their fields only strings, numbers and booleans cross, since the rest may hold credentials.
   */
  errors?: readonly ErrorClass[];
  /** For each call, its time in the queue included. Deadlines are times of day, so keep the clocks in step. */
  timeoutMs?: number;
  /**
   * How long a new call waits for Redis (`REDIS_UNAVAILABLE`), and for a worker to serve the name (`NOT_SERVED`). Redis
   * always has a second to answer. Default 10,000 ms.
   */
  waitMs?: number;
  /**
   * How long a queued call goes on waiting with no Redis or no worker, from the look that finds it so. It looks every 5
   * s, or twice in this time. A call is then cancelled, for which Redis has 5 s, and a started run stays. On the
   * worker, a model call waits this long for its budgets' Redis. Default 120,000 ms.
   */
  outageMs?: number;
  /**
   * How long Redis keeps a started run, or the recording of a call that failed, after its last step. A call that
   * succeeded is removed at once. Default seven days.
   */
  keepMs?: number;
  /**
   * The largest input, with its briefing and settings, and the largest output, as JSON. Default 1 MiB, at most 512 MiB.
   */
  maxBytes?: number;
}

/** A member that runs on a worker. */
export type Remote<Input, Output> = Topology<Input, Output> & {
  /**
   * Queues a run of its own, which goes on whatever becomes of this process. It has the starter's tenant, settings and
   * budgets, and neither its signal nor its deadline.
   *
   * Code that runs for a tenant finds only that tenant's runs. Code with no tenant finds any, unless several tenants
   * have used the id: then it gets `TENANT_REQUIRED`. Code in a conversation finds no other conversation's run, and code
   * in none gets `RUN_NOT_FOUND` where several conversations have used the id.
   */
  start(input: Input, options?: StartOptions): Promise<StartedRun>;
  /**
   * Waits for a started run, and gives or throws what `run` would, as often as it is asked. The usage is not added to
   * the collector's run.
   */
  collect(runId: string, options?: CollectOptions): Promise<RunResult<Output>>;
  status(runId: string): Promise<RunStatus>;
  /** Aborts a started run, also one that waits for an approval. One that is still queued never begins. */
  cancel(runId: string): Promise<void>;
  /**
   * Goes on from the recording of a started run that waits for an approval, has failed or was cancelled. It has its
   * whole timeout again, and what is left of its budgets. A cancelled run refuses `approvals` with `RUN_CANCELLED`,
   * until it has been resumed without them.
   */
  resume(runId: string, options?: ResumeOptions): Promise<void>;
};

const DELAYS = ['timeoutMs', 'waitMs', 'outageMs'] as const;
/** The longest string that Redis holds. */
const MAX_BYTES = 512 * 2 ** 20;

function settingsOf(name: string, options: RemoteOptions): RouteSettings {
  const owner = 'remote()';
  checkName(name, owner);
  expectKnown(owner, options, ['connection', 'prefix', 'description', 'errors', ...DELAYS, 'keepMs', 'maxBytes']);
  const { prefix = DEFAULT_PREFIX, errors = [], waitMs = 10_000, outageMs = OUTAGE_MS } = options;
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

/**
 * The member that `serve` runs under `name`. It connects on its first call, and keeps no process from ending.
 *
 * The input and the output are plain JSON, at most 200 levels deep. A `Date`, a `Map` or an instance of a class would
 * arrive as something else, and is refused with `NOT_JSON`. An API key that Spancast knows of is refused in an input
 * (`KEY_IN_INPUT`) and masked anywhere else, and `params` named like a credential are left out.
 *
 * The worker gets the trace context, run id, tenant, conversation id, attributes, briefing, abort signal and deadline,
 * and the model settings and retry options of the runs and topologies around. Where those name a `client`, their
 * `model`, `api`, `params` and `fallback` stay behind, as does a fallback with a client or a `Model`. Links or a
 * `Model` among them are refused with `SETTING_NOT_SHARED`. Of the caller's `configure()` only the budget and the
 * timeout cross; if it has model or tool links, a worker with none of that kind refuses the job.
 *
 * Back come the usage, with what a worker that died had recorded or reserved, `degraded`, alerts, requests for approval, stream
 * events, and errors with their class, code, cause and stack. `@Retry` does not repeat a call that has had an effect.
 * `onUsage`, `gen_ai.usage.*` and the token metrics count a model call once, on the worker. The caller's `send {name}`
 * span has a `process {name}` span for each attempt; a killed worker's open spans are lost.
 *
 * A literal budget moves into Redis with what it has spent, for seven days, after which its calls throw
 * `BudgetStoreError`. A `Budget` must have `redisBudgets` on the queue's Redis, and is charged once even if the worker
 * holds it too. Any other is refused with `BUDGET_NOT_SHARED`: set it on the served member instead. A limit that is a
 * function is asked on the caller, once for each job, and dollar limits need the model's price on the worker.
 *
 * A run's `concurrency` counts a job as one request, unless it is a `network`'s agent, which may be waiting for
 * another. Such an agent gets its `mail` on the worker; if `mail.send` is refused, the call fails when it ends.
 *
 * A recording holds the call as one, so a replay needs neither Redis nor a worker. Named in `live`, it runs as in a
 * trial: only the tools that are named too have their effect. Where a resume makes the call with another input or
 * briefing, the new job knows the effects of the old one, and does not repeat them.
 */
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
