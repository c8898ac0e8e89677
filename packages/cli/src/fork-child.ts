// The process of one fork: see fork-process.ts.
import { once } from 'node:events';
import { Budget } from '../../sdk/src/index.js';
import { messageOf, toJson, toText, tryChange } from '../../sdk/src/internal.js';
import type { ForkReport } from '../../studio/src/internal.js';
import { loadUnlessGone, openTraces, recordingOf } from '../../traces/src/internal.js';
import { jsonOrText } from './commands/input.js';
import { openSource } from './commands/source.js';
import { withApp } from './commands/trying.js';
import type { ForkJob } from './fork-process.js';

async function forked(job: ForkJob, budget: Budget): Promise<ForkReport['result']> {
  const { id, cap, output, ...change } = job.request;
  const source = openSource(job);
  // A fork of a run from a file or a server is in the local store, and can be forked in its turn.
  const trace =
    (await loadUnlessGone(source, id)) ?? (await loadUnlessGone(openTraces(), id)) ?? (await source.load(id));
  const recording = recordingOf(trace);

  const given = { ...change, output: output === undefined ? undefined : jsonOrText(output), budget };
  const { tries } = await withApp(job, ({ memberFor, settings }) =>
    tryChange(recording, memberFor(recording), { ...given, ...settings }),
  );
  const fork = tries[0] as (typeof tries)[number];
  return {
    id: fork.traceId,
    outcome: fork.outcome,
    answer: fork.outcome === 'failed' ? messageOf(fork.error) : toText(fork.output ?? ''),
    saved: fork.saved,
    wouldRun: fork.wouldRun.map(({ name, args }) => `${name}(${toJson(args)})`),
  };
}

// Nothing is spent for a studio that has gone.
process.on('disconnect', () => process.exit());
const [job] = (await once(process, 'message')) as [ForkJob];
const budget = new Budget({ name: 'fork', ...job.request.cap });
const result = await forked(job, budget).catch(messageOf);
const { spent, reserved } = await budget.status();
const report: ForkReport = { result, spent: { tokens: spent.tokens + reserved.tokens, usd: spent.usd + reserved.usd } };
process.send?.({ spancastFork: report }, () => process.exit());
