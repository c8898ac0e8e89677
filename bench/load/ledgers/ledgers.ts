// All that is known outside the workers, and the server on loopback by which they reach it.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Bank } from './bank.js';
import { ModelLedger } from './model.js';
import { Collector, Stores } from './spans.js';
import { Audit, Tally } from './tally.js';

export class Ledgers {
  readonly bank = new Bank();
  readonly canaries = { spans: new Audit(), recordings: new Audit(), streams: new Audit() };
  readonly collector = new Collector(this.canaries.spans);
  readonly model: ModelLedger;
  readonly stores: Stores;
  /** Jobs by kind, runs by how they ended, and the faults that were brought about. */
  readonly jobs = new Tally();
  readonly endings = new Tally();
  readonly faults = new Tally();
  readonly typed = new Audit();
  /** The jobs whose customers were told that they are paid, and those whose payment a person had refused. */
  readonly toldPaid = new Set<number>();
  readonly refused = new Set<number>();

  constructor(seed: number, storesRoot: string) {
    this.model = new ModelLedger(seed);
    this.stores = new Stores(storesRoot, this.canaries.spans);
  }

  async listen(): Promise<{ server: Server; url: string }> {
    const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
      let body = '';
      request.setEncoding('utf8').on('data', (chunk) => (body += chunk));
      request.on('end', () => {
        if (request.url === '/v1/traces') this.collector.serve(body, response);
        else if (request.url === '/pay') this.bank.serve(body, response);
        else this.model.serve(body, request, response);
      });
    });
    await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
    return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  }
}
