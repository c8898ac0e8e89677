import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import { type AddressInfo, connect, Server } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseSpans } from '../../packages/traces/src/read/parse.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export function tempDir(t: TestContext): string {
  const dir = mkdtempSync(join(tmpdir(), 'spancast-otel-'));
  t.after(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export async function until(holds: () => unknown): Promise<void> {
  const deadline = Date.now() + 60_000;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`Still false after a minute: ${holds}`);
    await sleep(20);
  }
}

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  status?: number;
}

type Answer = (request: Received, response: ServerResponse) => number | undefined | Promise<number | undefined>;

/** A loopback server that keeps what it is sent. `answer` gives the status, or nothing to answer by itself. */
export async function collector(t: TestContext, answer: Answer = () => 200) {
  const requests: Received[] = [];
  const server = createServer((request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', async () => {
      const received: Received = { path: request.url ?? '', headers: request.headers, body: Buffer.concat(chunks) };
      requests.push(received);
      received.status = await answer(received, response);
      if (received.status) response.writeHead(received.status).end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const close = () => server.close().closeAllConnections();
  t.after(close);
  const accepted = () => requests.filter(({ path, status }) => path.endsWith('/v1/traces') && status === 200);
  const spans = () => accepted().flatMap(({ body }) => parseSpans(body, 'request').spans);
  return {
    url: `http://127.0.0.1:${port}`,
    requests,
    spans,
    /** How many different spans it has taken. */
    count: () => new Set(spans().map(({ spanId }) => spanId)).size,
    close,
    /** Refuses connections from now on. One stays open, so that the port is given to no other test's server. */
    async goDown() {
      const holder = connect(port, '127.0.0.1').on('error', () => {});
      t.after(() => holder.destroy());
      await once(server, 'connection');
      // An HTTP server's own `close` would end it.
      Server.prototype.close.call(server);
    },
    reopen: () => server.listen(port, '127.0.0.1'),
  };
}

const PRELUDE = `
import { metrics, trace } from '@opentelemetry/api';
import { configure } from 'spancast';
import { flush, startTelemetry, storeProcessor, withoutContent } from 'spancast/otel';
import { setTimeout as sleep } from 'node:timers/promises';
const tracer = trace.getTracer('test');
const span = (name, attributes) => tracer.startSpan(name, { attributes }).end();
const endpoint = process.env.TEST_ENDPOINT;
process.chdir(process.env.TEST_DIR);
`;

/** For the start of a program: on a loaded machine the last send can outlast the 2 s that an exit waits for it. */
export const PATIENT_EXIT = 'Atomics.wait = ((wait) => (...args) => wait(...args.with(3, 60000)))(Atomics.wait);';

export interface ProgramOptions {
  endpoint?: string;
  env?: Record<string, string>;
  flags?: string[];
  dir?: string;
}

export interface Program {
  child: ChildProcess;
  dir: string;
  printed(text: string): Promise<void>;
  ended: Promise<{ code: number | null; signal: string | null; stdout: string; stderr: string; dir: string }>;
}

/** Runs `source` on the built package, in a new process and an empty folder. */
export function program(t: TestContext, source: string, options: ProgramOptions = {}): Program {
  const { endpoint, env, flags = [], dir = tempDir(t) } = options;
  const child = spawn(process.execPath, [...flags, '--input-type=module', '-e', PRELUDE + source], {
    cwd: ROOT,
    env: { PATH: process.env.PATH, TEST_DIR: dir, TEST_ENDPOINT: endpoint, ...env },
    timeout: 90_000,
    killSignal: 'SIGKILL',
  });
  t.after(() => child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].on('data', (chunk) => {
      output[name] += chunk;
    });
  }
  return {
    child,
    dir,
    printed: (text) => until(() => (output.stdout + output.stderr).includes(text)),
    ended: once(child, 'close').then(([code, signal]) => ({ code, signal, dir, ...output })),
  };
}
