import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import type { Recording } from '../../../sdk/src/internal.js';
import { escapeJson, folderRecordings, printable, readRecording, redactRecording } from '../../../sdk/src/internal.js';
import { plural, recordingOf } from '../../../traces/src/internal.js';
import { type InputFlag, inputOption, withInput } from './input.js';
import { print, respond, warn } from './output.js';
import { addPattern, refuse } from './parse.js';
import { loadTrace, readingCommand, type SourceOptions, TRACE_ARGUMENT } from './source.js';

interface FixtureOptions extends SourceOptions, InputFlag {
  output?: string;
  run?: string;
  redact?: RegExp[];
  force?: boolean;
  expect?: string;
}

const HELP = `
Email addresses, phone numbers (international or North American), card numbers,
IBANs and common forms of API key get stand-ins, such as person1@example.com.
One value has one stand-in throughout, and an address that your code puts in a
prompt still matches it. The tenant, the conversation's id and the approvers'
names are left out.

Names, postal addresses and binary data are not found: add --redact, and read a
fixture before you commit it. If your code adds text that --redact replaced,
give the replay a "normalize" that replaces it too.`;

const parseExpectation = (text: string): string => text.trim() || refuse('Say what a good answer is, or holds.');

async function load(argument: string | undefined, options: FixtureOptions): Promise<Recording> {
  const { run, from } = options;
  if (run === undefined || argument !== undefined) return recordingOf(await loadTrace(argument, options), run);
  const recording = await readRecording(folderRecordings(from), run);
  if (recording) return recording;
  throw new Error(
    `The folder of recordings has no run ${JSON.stringify(run)}. To read it from a trace, name that too.`,
  );
}

async function save(file: string, json: string, force: boolean | undefined): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  try {
    await writeFile(file, `${json}\n`, { flag: force ? 'w' : 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    throw new Error(`${file} exists. Name another file with --output, or replace it with --force.`);
  }
}

function usageOf({ input, spread, outcome, expect }: Recording, file: string): string[] {
  const quoted = (path: string): string => printable(JSON.stringify(path));
  if (expect !== undefined) return [`  npx spancast eval ${quoted(dirname(file))} --app ./agents.ts --budget 0.50usd`];
  const args = spread && Array.isArray(input) ? input.map((_, index) => `arg${index + 1}`).join(', ') : 'input';
  const replay = `replayFixture(${quoted(file)}, (${args}) => yourTeam(${args}))`;
  return [
    "  import { replayFixture } from 'spancast/testing';",
    ...(outcome === 'failed'
      ? ['  // This run failed, so its replay throws the same error.', `  await assert.rejects(${replay});`]
      : [`  const { output } = await ${replay};`]),
  ];
}

export function fixtureCommand(): Command {
  return readingCommand('fixture', 'write a redacted recording of a run, as a case or for a test to replay')
    .argument(...TRACE_ARGUMENT)
    .option(
      '-o, --output <file>',
      'default: {start of the trace id}.json in fixtures/, or with --expect in evals/; - is standard output',
    )
    .option('--expect <text>', 'what a good answer is, for "spancast eval"', parseExpectation)
    .addOption(inputOption())
    .option('--run <id>', "one of the trace's runs or, with no trace, a run that folderRecordings() has kept")
    .option('--redact <pattern>', 'also replace what this regular expression matches (repeatable)', addPattern)
    .option('--force', 'replace the file if it exists')
    .addHelpText('after', HELP)
    .action(async (argument: string | undefined, options: FixtureOptions) => {
      const { expect } = options;
      const { fixture, replaced } = redactRecording(
        { ...withInput(await load(argument, options), options), expect },
        options.redact ?? [],
      );
      const { traceId, calls } = fixture;
      const json = escapeJson(JSON.stringify(fixture, null, 2));
      const folder = expect === undefined ? 'fixtures' : 'evals';
      const { output: file = `${folder}/${/^[0-9a-f]{8}/.exec(traceId ?? '')?.[0] ?? 'run'}.json` } = options;
      if (file === '-') return print([json]);
      await save(file, json, options.force);
      if (expect !== undefined && fixture.input === undefined && calls.every(({ path }) => path === ''))
        warn('The run called no role, so its input is not recorded. If your function takes one, give --input.');
      const counts = Object.entries(replaced).map(([kind, count]) => `${kind} (${count})`);
      respond(
        options,
        () => ({ traceId, file, calls: calls.length, replaced }),
        () => [
          `Wrote ${plural(calls.length, 'call')} to ${printable(file)}. Replaced: ${counts.join(', ') || 'nothing'}.`,
          `Read it before you commit it: names and postal addresses go only with --redact. ${expect ? 'To run it' : 'In a test'}:`,
          '',
          ...usageOf(fixture, file),
        ],
      );
    });
}
