// What the commands share that run the user's program: --app, the budget, and the scorers.
import { Console } from 'node:console';
import { statSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { containsScorer, equalScorer, type ForkSettings, judgeScorer, type Scorer } from '../../../sdk/src/index.js';
import {
  type AnyMember,
  byName,
  type Fields,
  fieldsOf,
  findMember,
  type Recording,
} from '../../../sdk/src/internal.js';
import type { Cap } from '../../../studio/src/internal.js';
import { buildRun, openTraces, type Run } from '../../../traces/src/internal.js';
import { type App, loadApp } from '../app.js';

export interface AppOptions {
  app: string;
  member?: string;
  budget?: Cap;
  live?: string[];
  from?: string;
  json?: boolean;
}

export interface ScorerFlags {
  scorer?: string[];
  judgeModel?: string;
}

/** A shell reads `$0.50` as its own name and `.50`, so a bare number counts only as whole tokens. */
export function parseBudget(text: string): Cap {
  const given = text.trim().toLowerCase();
  const [, before, after] = /^(?:\$(\d*\.?\d+)|(\d*\.?\d+) ?(?:usd|\$))$/.exec(given) ?? [];
  const [, amount, unit = ''] = /^(\d{3,}|\d*\.?\d+(?=[km]))([km]?)(?: ?tokens)?$/.exec(given) ?? [];
  const [usd, tokens] = [Number(before ?? after), Math.round(Number(amount) * 1000 ** ' km'.indexOf(unit || ' '))];
  if (usd > 0) return { usd };
  if (tokens > 0) return { tokens };
  throw new InvalidArgumentError('Give dollars such as 0.50usd, or tokens such as 20000 or 20k.');
}

const add = (name: string, names: string[] = []): string[] => [...names, name];

/** Adds `--app`, `--member`, `--live` and `--budget`. Those in `required` must be given. */
export function appOptions(command: Command, required: readonly ('app' | 'budget')[] = []): Command {
  const app = new Option('--app <module>', 'the module that exports your agents; TypeScript needs tsx');
  const budget = new Option('--budget <amount>', 'the most that live calls may spend: 0.50usd, or 20k tokens');
  const expectRequired = (): void => {
    const missing = required.filter((name) => command.getOptionValue(name) === undefined);
    const needs = missing.map((name) => `--${name}, ${{ app, budget }[name].description}`);
    if (needs.length > 0) command.error(`error: ${command.name()} needs ${needs.join(', and ')}.`);
  };
  return command
    .hook('preAction', expectRequired)
    .addOption(app)
    .option(
      '--member <export>',
      'the export to call (default: the one with the recorded name, else the default export)',
    )
    .option('--live <tool>', "a tool of the app's own loop that is safe to run (repeatable)", add)
    .addOption(budget.argParser(parseBudget));
}

export function scorerOptions(command: Command): Command {
  return command
    .option(
      '--scorer <name>',
      "judge, equal, contains, or one of the app's `scorers` (repeatable; default: the app's, else judge)",
      add,
    )
    .option(
      '--judge-model <name>',
      "the judge's model, at the app's provider (default: as for any agent, else the run's)",
    );
}

/** What the app exports under `name`, also where it is CommonJS. */
const exported = (exports: Fields, name: string): unknown => exports[name] ?? fieldsOf(exports.default)[name];

/** Undefined where neither the command nor the app says anything of them. */
function scorersOf(exports: Fields, { scorer, judgeModel }: ScorerFlags): Record<string, Scorer> | undefined {
  const own = exported(exports, 'scorers') as Record<string, Scorer> | undefined;
  const judge = judgeScorer({ model: judgeModel && byName(judgeModel) });
  if (!scorer) return own ?? (judgeModel === undefined ? undefined : { judge });
  const all = new Map(Object.entries({ judge, equal: equalScorer(), contains: containsScorer(), ...own }));
  const unknown = scorer.find((name) => !all.has(name));
  if (unknown !== undefined)
    throw new Error(`There is no scorer ${JSON.stringify(unknown)}. Choose from ${[...all.keys()].join(', ')}.`);
  return Object.fromEntries([...all].filter(([name]) => scorer.includes(name)));
}

/** The loaded app, as the command's options have it used. */
interface Trying {
  memberFor(recording: Recording): AnyMember;
  /** `normalize` is the app's mask for what changes from run to run, such as the date in a prompt. */
  readonly settings: Pick<ForkSettings, 'normalize' | 'live'>;
  scorers(): Record<string, Scorer> | undefined;
  /** Reads a fork. Undefined where the app sends its spans elsewhere, or samples them. */
  runOf(traceId: string): Promise<Run | undefined>;
}

function trying({ exports, telemetry }: App, options: AppOptions & ScorerFlags): Trying {
  return {
    memberFor: (recording) => findMember(exports, recording, options.member),
    settings: { normalize: exported(exports, 'normalize') as ForkSettings['normalize'], live: options.live },
    scorers: () => scorersOf(exports, options),
    async runOf(traceId) {
      await telemetry?.flush();
      const loading = telemetry?.store ? openTraces(telemetry.store).load(traceId) : undefined;
      return loading?.then(buildRun, () => undefined);
    },
  };
}

/** Long enough for the command to print its result, or its error. */
const EXIT_DELAY_MS = 200;

/** Loads the app for `work`, and afterwards lets the process end, whatever connections the app keeps open. */
export async function withApp<T>(options: AppOptions & ScorerFlags, work: (app: Trying) => Promise<T>): Promise<T> {
  const { app, from } = options;
  // What the app logs is no part of the result.
  globalThis.console = new Console(process.stderr) as typeof console;
  let loaded: App | undefined;
  try {
    const isStore = from !== undefined && statSync(from, { throwIfNoEntry: false })?.isDirectory();
    loaded = await loadApp(app, isStore ? from : undefined);
    return await work(trying(loaded, options));
  } finally {
    await loaded?.telemetry?.shutdown();
    setTimeout(() => process.stdout.write('', () => process.exit()), EXIT_DELAY_MS).unref();
  }
}
