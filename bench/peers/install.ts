// Installs each contestant into a folder of its own, outside the checkout.
import { createHash } from 'node:crypto';
import { cpSync, lstatSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cached, run } from '../../test/support/servers/install.js';

interface Contestant {
  readonly label: string;
  /** What an application imports first. */
  readonly entry: string;
  /** What a user installs to make a structured call. Its size is reported. */
  readonly packages: readonly string[];
  /** What tracing and the other jobs need. */
  readonly extras?: readonly string[];
}

const ZOD = 'zod@4.6.7';
const OPENAI = 'openai@7.79.0';
const COMPATIBLE = '@ai-sdk/openai-compatible@3.0.103';
const AI = 'ai@7.1.5';
const AI_OTEL = '@ai-sdk/otel@1.0.185';
const CLIENTS = ['@anthropic-ai/sdk@1.25.0', AI, COMPATIBLE];
const API = '@opentelemetry/api@1.9.1';
const OPENTELEMETRY = [API, '@opentelemetry/sdk-trace-base@2.12.2', '@opentelemetry/context-async-hooks@2.12.2'];

export const CONTESTANTS: Readonly<Record<string, Contestant>> = {
  floor: { label: 'floor', entry: 'openai', packages: [OPENAI, ZOD], extras: CLIENTS },
  spancast: { label: 'Spancast', entry: 'spancast', packages: [OPENAI, ZOD, API], extras: CLIENTS },
  ai: { label: 'ai 7.1.5', entry: 'ai', packages: [AI, COMPATIBLE, ZOD], extras: [AI_OTEL] },
  agents: { label: '@openai/agents 0.20', entry: '@openai/agents', packages: ['@openai/agents@0.20.0', ZOD] },
  langgraph: {
    label: 'LangGraph 1.7.5',
    entry: '@langchain/langgraph',
    packages: ['@langchain/langgraph@1.7.5', '@langchain/core@1.5.1', '@langchain/openai@1.8.5', ZOD],
  },
  mastra: {
    label: 'Mastra 1.85',
    entry: '@mastra/core/agent',
    packages: ['@mastra/core@1.85.0', COMPATIBLE, ZOD],
    extras: ['@mastra/observability@1.23.1'],
  },
  usual: {
    label: 'usual tracing',
    entry: '@langfuse/openai',
    packages: [OPENAI, ZOD],
    extras: [...CLIENTS, AI_OTEL, '@langfuse/openai@5.11.1'],
  },
};

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

function bytesIn(folder: string): number {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => lstatSync(join(folder, file)));
  return files.reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0);
}

export interface Installed {
  readonly folder: string;
  readonly megabytes: number;
}

export async function install(name: string, nodeBin: string): Promise<Installed> {
  const { packages, extras = [] } = CONTESTANTS[name] as Contestant;
  const env = { ...process.env, PATH: `${nodeBin}${delimiter}${process.env.PATH}` };
  const npm = (cwd: string, ...args: string[]): Promise<unknown> =>
    run(join(nodeBin, 'npm'), [...args, '--ignore-scripts', '--no-audit', '--no-fund'], { cwd, env });
  const version = createHash('sha256')
    .update(String([packages, extras, OPENTELEMETRY]))
    .digest('hex')
    .slice(0, 8);

  const link = await cached(`bench-${name}-${version}`, async (target) => {
    writeFileSync(join(target, 'package.json'), '{ "private": true }');
    await npm(target, 'install', ...packages);
    writeFileSync(join(target, 'bytes'), String(bytesIn(join(target, 'node_modules'))));
    await npm(target, 'install', ...extras, ...OPENTELEMETRY);
  });
  const folder = realpathSync(link);
  let bytes = Number(readFileSync(join(folder, 'bytes'), 'utf8'));

  if (name === 'spancast') {
    await npm(folder, 'uninstall', 'spancast');
    const without = bytesIn(join(folder, 'node_modules'));
    await npm(here('../..'), 'pack', '--pack-destination', folder);
    const tarball = join(folder, readdirSync(folder).find((file) => file.endsWith('.tgz')) ?? '');
    await npm(folder, 'install', tarball);
    rmSync(tarball);
    bytes += bytesIn(join(folder, 'node_modules')) - without;
  }
  cpSync(here('worker'), folder, { recursive: true });
  cpSync(here(`contestants/${name}.mjs`), join(folder, 'contestant.mjs'));
  return { folder, megabytes: bytes / 1e6 };
}
