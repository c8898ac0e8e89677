import { join } from 'node:path';
import { conda } from './install.js';
import { HOST, type Server, startServer } from './process.js';

export interface Jaeger extends Server {
  /** Where a Zipkin exporter sends spans. This Jaeger is older than Jaeger's OTLP intake. */
  zipkinUrl: string;
  /** The UI, and the query API under `/api/traces/ID`. The same as `url`. */
  queryUrl: string;
}

/** Jaeger binds every interface for each listener that is not given an address. */
const LISTENERS = {
  main: 'query.http-server.host-port',
  queryGrpc: 'query.grpc-server.host-port',
  admin: 'admin.http.host-port',
  zipkin: 'collector.zipkin.host-port',
  collectorGrpc: 'collector.grpc-server.host-port',
  collectorHttp: 'collector.http-server.host-port',
  agent: 'http-server.host-port',
  binary: 'processor.jaeger-binary.server-host-port',
  compact: 'processor.jaeger-compact.server-host-port',
  zipkinCompact: 'processor.zipkin-compact.server-host-port',
};
const NAMES = Object.keys(LISTENERS) as (keyof typeof LISTENERS)[];

export async function startJaeger(): Promise<Jaeger> {
  const { url, ports, log, stop } = await startServer({
    program: join(await conda('jaeger-all-in-one=1.31'), 'jaeger-all-in-one'),
    ports: NAMES.filter((name) => name !== 'main'),
    args: (free) => [
      ...NAMES.map((name) => `--${LISTENERS[name]}=${HOST}:${free[name]}`),
      `--reporter.grpc.host-port=${HOST}:${free.collectorGrpc}`,
    ],
    // Otherwise Jaeger traces its own queries, to the default agent port.
    env: () => ({ JAEGER_DISABLED: 'true' }),
    ready: '/api/services',
  });
  return { url, queryUrl: url, zipkinUrl: `http://${HOST}:${ports.zipkin}/api/v2/spans`, log, stop };
}
