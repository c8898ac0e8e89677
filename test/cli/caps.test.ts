import { pipeline, role } from 'spancast';
import { listCommand } from '../../packages/cli/src/commands/list.js';
import { sendSpans } from '../../packages/cli/src/send.js';
import { renderLog } from '../../packages/cli/src/terminal/log.js';
import { screenOf } from '../../packages/cli/src/terminal/screen.js';
import { renderWhy } from '../../packages/cli/src/terminal/why.js';
import { runView } from '../../packages/studio/src/views/run.js';
import { diagnose } from '../../packages/traces/src/analysis/diagnosis.js';
import { collector } from '../otel/support.js';
import { cutsPast, holdsUpTo, keepsUpTo, times } from '../support/limits.js';
import { agent, runOfSpans, span, workspace } from './support.js';

const { runOf, save } = workspace();
const screen = screenOf({}, {});

keepsUpTo('Runs in list', 20, async (count, t) => {
  const file = save(
    'runs.json',
    times(count, (n) => span(1, undefined, 'errand', { traceId: `${n + 1}`.padEnd(31, 'f').concat('0') })),
  );
  let printed = '';
  const mocks = [process.stdout, process.stderr].map((stream) => {
    const write = stream.write.bind(stream);
    // The test runner writes its own reports as bytes.
    return t.mock.method(stream, 'write', (piece, ...rest) => {
      if (typeof piece !== 'string') return write(piece, ...rest);
      printed += piece;
      return true;
    });
  });
  await listCommand().parseAsync(['--from', file], { from: 'user' });
  for (const { mock } of mocks) mock.restore();
  return printed.match(/errand/g).length;
});

cutsPast('Length of a text in show --log', 2000, async (reply) =>
  renderLog(await runOf(() => agent('writer', [reply])('Go')), screen, false).join('\n'),
);

keepsUpTo('Suspects in why', 10, (count) => {
  const run = runOfSpans([span(1, undefined, 'errand')]);
  const suspects = times(count, () => ({ label: 'culprit', kind: 'error', spanId: '1', evidence: '-', fix: '-' }));
  return renderWhy(run, { ...diagnose(run), suspects }, screen)
    .join('\n')
    .match(/culprit/g).length;
});

holdsUpTo("Lanes in view's sequence diagram", 16, async (lanes) => {
  // The caller and the pipeline have a lane each.
  const stages = times(lanes - 2, (n) => role({ name: `stage${n}`, instructions: '-' }, async (input) => input));
  return !runView(await runOf(() => pipeline(stages)('Go')))
    .lanes.at(-1)
    ?.endsWith(' others');
});

holdsUpTo('Spans in a request of export', 512, async (count, t) => {
  const { url, requests } = await collector(t);
  await sendSpans(
    times(count, (n) => span(n + 1, undefined, 'errand')),
    url,
  );
  return requests.length === 1;
});
