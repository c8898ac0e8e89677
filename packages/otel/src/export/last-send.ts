// After process.exit() or an uncaught error the event loop never turns again, so the exporter cannot run.
// The run that crashed is the one most worth seeing: a worker thread posts its spans while this thread waits.

import { Worker } from 'node:worker_threads';
import { env } from '../../../sdk/src/internal.js';
import type { Destination } from '../options.js';

const WAIT_MS = 2000;
const [DONE, SENT, STATUS] = [0, 1, 2];

const WORKER = `(async () => {
  const { url, headers, tls, bodies, state } = (await import('node:worker_threads')).workerData;
  try {
    const { request } = await import(url.startsWith('https') ? 'node:https' : 'node:http');
    for (const body of bodies) {
      const status = await new Promise((resolve, reject) => {
        const answered = (response) => resolve(response.resume().statusCode);
        request(url, { method: 'POST', headers, ...tls }, answered).on('error', reject).end(body);
      });
      Atomics.store(state, ${STATUS}, status);
      if (status >= 300) break;
      Atomics.add(state, ${SENT}, 1);
    }
  } finally {
    Atomics.store(state, ${DONE}, 1);
    Atomics.notify(state, ${DONE});
  }
})()`;

function headersOf({ protobuf }: Destination): Record<string, string> {
  const pairs = ['OTEL_EXPORTER_OTLP_HEADERS', 'OTEL_EXPORTER_OTLP_TRACES_HEADERS']
    .flatMap((name) => env(name)?.split(',') ?? [])
    .flatMap((pair) => {
      const [, name, value] = /^([^=]+)=([^;]+)/.exec(pair) ?? [];
      try {
        return name && value ? [[name, value].map((part) => decodeURIComponent(part.trim()))] : [];
      } catch {
        // The exporter too leaves out a header with a stray %.
        return [];
      }
    });
  return { ...Object.fromEntries(pairs), 'content-type': protobuf ? 'application/x-protobuf' : 'application/json' };
}

export interface Posted {
  /** How many bodies the collector took. */
  sent: number;
  /** Its last answer, or 0. */
  status: number;
}

/** Posts `bodies` in order without the event loop. */
export function sendBlocking(destination: Destination, bodies: Uint8Array[]): Posted {
  const state = new Int32Array(new SharedArrayBuffer(12));
  const { url, tls } = destination;
  const workerData = { url: new URL(url).href, headers: headersOf(destination), tls, bodies, state };
  // No flags and no NODE_OPTIONS, or the worker would load the application's preloads, this module among them.
  new Worker(WORKER, { eval: true, execArgv: [], env: {}, workerData }).on('error', () => {}).unref();
  Atomics.wait(state, DONE, 0, WAIT_MS);
  return { sent: Atomics.load(state, SENT), status: Atomics.load(state, STATUS) };
}
