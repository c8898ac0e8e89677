// Recordings of each version: as fixtures that are replayed, forked and redacted, and as a store's lines that are resumed.
import assert from 'node:assert/strict';
import { configure, fork, memoryRecordings, readRecording, run } from 'spancast';
import { readFixture, replayFixture, scriptedModel } from 'spancast/testing';
import { redactRecording } from '../../../packages/sdk/src/internal.js';
import { INPUT, sampleRun, sampleScript } from '../../replay/sample-run.js';
import { script, waitingRuns } from '../../replay/waiting-runs.js';
import { OPTIONS, WORDING_RUNS } from '../../replay/wording-runs.js';
import { inFile, outcomeOf, type Sample, sampleText } from '../target.js';

const retry = { attempts: 1 };
const opened = (text: string) => inFile('fixture.json', text, readFixture);

async function asFixture(text: string): Promise<void> {
  const recording = await opened(text);
  const again = await opened(JSON.stringify(recording));
  assert.equal(JSON.stringify(again), JSON.stringify(recording));
  redactRecording(recording, []);
  const { settings } = scriptedModel(sampleScript);
  await outcomeOf(() => fork(recording, sampleRun().team, { ...settings, retry, budget: { tokens: 1e9 } }));
  await replayFixture(recording, sampleRun().team, { retry, model: 'scripted' });
}

const asLines = (name: string, approval: string) => async (text: string) => {
  const recordings = memoryRecordings();
  for (const line of text.split('\n')) if (line) await recordings.append(name, line);
  const [work, options] = waitingRuns().runs[name];
  configure(scriptedModel(script).settings);
  // It would wait for a lease that the damage has left open.
  const signal = AbortSignal.timeout(5000);
  await run(work, { ...options, signal, retry, recordings, resume: name, approvals: { [approval]: true } });
};

/** One of today's version. */
async function recorded(): Promise<string> {
  const settings = { ...scriptedModel(sampleScript).settings, recordings: memoryRecordings(), retry };
  const { runId } = await run(() => sampleRun().team(INPUT), {
    ...settings,
    approve: () => true,
    budget: { tokens: 1e6 },
  });
  return JSON.stringify(await readRecording(settings.recordings, runId));
}

export const samples = async (): Promise<Sample[]> => [
  ...[await recorded(), sampleText('recording-v1/recording.json'), sampleText('recording-v1/fixture.json')].flatMap(
    (text): Sample[] => [1, 2, 3].map(() => [text, asFixture]),
  ),
  ...(['prompts', 'tools', 'reviews'] as const).map(
    (name): Sample => [
      sampleText(`wording-v1/${name}.json`),
      async (text) => run(WORDING_RUNS[name], { ...OPTIONS, model: 'scripted', replay: await opened(text) }),
    ],
  ),
  ...['waiting-v1', 'waiting-v2'].flatMap((folder) =>
    Object.entries<{ approval: string }>(JSON.parse(sampleText(`${folder}/expected.json`))).map(
      ([name, { approval }]): Sample => [
        sampleText(`${folder}/recordings-v1/run-${name}.jsonl`),
        asLines(name, approval),
      ],
    ),
  ),
];
