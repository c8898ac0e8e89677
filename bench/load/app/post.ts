import { Agent, request } from 'node:http';
import { settings } from './settings.js';

const agent = new Agent({ keepAlive: true });
const { hostname, port } = new URL(settings.url);

/** Posts JSON to the soak's server, at a fraction of the cost of `fetch`. */
export function post<Reply>(path: string, body: unknown, key: string, signal?: AbortSignal): Promise<Reply> {
  return new Promise<string>((resolve, reject) => {
    const headers = { authorization: `Bearer ${key}` };
    const sent = request({ agent, hostname, port, path, method: 'POST', headers }, (response) => {
      const { statusCode: status } = response;
      let text = '';
      response.on('data', (chunk) => (text += chunk)).on('error', reject);
      response.on('end', () => (status === 200 ? resolve(text) : reject(Object.assign(new Error(text), { status }))));
    });
    signal?.addEventListener('abort', () => sent.destroy(), { once: true });
    sent.on('error', reject).end(JSON.stringify(body));
  }).then(JSON.parse);
}
