// It holds prompts and can spend money, so it answers only the page that it gave the token to.
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { messageOf, SpancastError } from '../../../sdk/src/internal.js';
import { isStore } from '../../../traces/src/internal.js';
import { documentOf } from '../document.js';
import { Workbench, type WorkbenchOptions } from '../workbench.js';
import { ROUTES, type Route, RUNS_A_PAGE } from './routes.js';

const MAX_BODY_BYTES = 4_000_000;
/** Any port, so that a tunnel may change it. A name that is made to resolve to this machine is none of these. */
const OWN_HOST = /^(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?$/i;
const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "frame-ancestors 'none'",
  'cross-origin-resource-policy': 'same-origin',
  // With no referrer at all, a browser would hide the page's own origin too.
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

export interface Studio {
  /** With the token. */
  readonly url: string;
  /** Leads to `url`, once. It is for a browser's command line, which others on the machine can read. */
  readonly launchUrl: string;
  close(): Promise<void>;
}

type Reply = readonly [status: number, body: string, type?: string];

const secret = (): string => randomBytes(24).toString('base64url');

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

const gives = (url: URL, name: string, value: string): boolean =>
  timingSafeEqual(digest(url.searchParams.get(name) ?? ''), digest(value));

function refusalOf({ headers: { host = '', origin } }: IncomingMessage): Reply | undefined {
  if (!OWN_HOST.test(host)) return [403, 'The studio answers only as 127.0.0.1 or localhost.'];
  if (origin !== undefined && origin !== `http://${host}`) return [403, 'The studio answers only its own page.'];
  return undefined;
}

async function answer(request: IncomingMessage, route: Route, bench: Workbench, signal: AbortSignal): Promise<Reply> {
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES))
    return [413, 'A request must state its length, which may be 4 MB.'];
  const { data, error } = route.input.safeParse(await json(request).catch(() => undefined));
  if (error) return [400, error.issues.map(({ path, message }) => `${path.join('.') || 'body'}: ${message}`).join(' ')];
  return [200, JSON.stringify((await route.answer(bench, data, signal)) ?? null), 'application/json'];
}

export async function startStudio(options: WorkbenchOptions, port = 0): Promise<Studio> {
  const [bench, page, token] = [new Workbench(options), documentOf(), secret()];
  let ticket = secret();
  const routes = new Map<string, Route>(Object.entries(ROUTES).map(([name, route]) => [`POST /api/${name}`, route]));

  async function reply(request: IncomingMessage, response: ServerResponse): Promise<Reply> {
    const url = new URL(`http://studio${request.url}`);
    const refusal = refusalOf(request);
    if (refusal) return refusal;
    if (gives(url, 'ticket', ticket)) {
      ticket = secret();
      response.setHeader('location', `/?token=${token}`);
      return [303, ''];
    }
    if (!gives(url, 'token', token))
      return [401, 'Open the whole URL that "spancast studio" printed. Its token is new at each start.'];
    const asked = `${request.method} ${url.pathname}`;
    if (asked === 'GET /') return [200, page, 'text/html'];
    const route = routes.get(asked);
    if (!route) return [404, 'The studio has no such page.'];
    // A search or a fork ends when its page has gone.
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    return answer(request, route, bench, gone.signal);
  }

  const server = createServer(async (request, response) => {
    const [status, body, type = 'text/plain'] = await reply(request, response).catch(
      (error): Reply => [
        error instanceof SpancastError && error.code === 'TRACE_NOT_FOUND' ? 404 : 422,
        messageOf(error),
      ],
    );
    response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause) => {
    const message = `The studio cannot listen on port ${port} (${cause.code}). Leave out --port to get a free one.`;
    throw new Error(message, { cause });
  });
  const bound = server.address() as AddressInfo;
  const root = `http://${bound.address}:${bound.port}/`;
  // The index is read while the browser starts. The page reports a failure when it asks in its turn.
  if (isStore(bench.source)) bench.lists.runs({ limit: RUNS_A_PAGE }).catch(() => {});
  return {
    url: `${root}?token=${token}`,
    launchUrl: `${root}?ticket=${ticket}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
