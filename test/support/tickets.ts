import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { ticketService } from '../../packages/examples/src/three-clients/service.js';

/** Starts the example with three clients on one model server, and gives the way to send it a ticket. */
export async function serveTickets(t, { baseURL, apiKey }, tokensPerTenant: number) {
  const servers = { openai: { baseURL, apiKey }, anthropic: { baseURL: new URL(baseURL).origin, apiKey } };
  const service = ticketService(servers, tokensPerTenant).listen(0, '127.0.0.1');
  t.after(() => service.close().closeAllConnections());
  await once(service, 'listening');
  return async (tenant: string) => {
    const url = `http://127.0.0.1:${(service.address() as AddressInfo).port}`;
    const response = await fetch(url, { method: 'POST', headers: { 'x-tenant': tenant }, body: 'My parcel is late.' });
    return { status: response.status, ...((await response.json()) as object) } as Record<string, never>;
  };
}
