import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { AzureOpenAI, OpenAI } from 'openai';
import { instrument } from 'spancast';
import { serveModel } from '../support/http-model.js';
import { afterHeaders, asked, completion, KEY } from './support.js';

class Signed extends OpenAI {
  #signature: string;

  constructor(baseURL: string, signature: string) {
    super({ baseURL, apiKey: KEY });
    this.#signature = signature;
  }

  protected override async prepareRequest(request): Promise<void> {
    request.headers.set('x-mark', this.#signature);
  }
}

const marking = (url, init) => fetch(url, { ...init, headers: [...init.headers, ['x-mark', 'fetch']] });

/** How to make each client, and what its requests show. */
const CLIENTS = {
  'a plain client': [(baseURL) => new OpenAI({ baseURL, apiKey: KEY }), KEY],
  'a frozen client': [(baseURL) => Object.freeze(new OpenAI({ baseURL, apiKey: KEY })), KEY],
  'an Azure client': [
    (baseURL) => Object.freeze(new AzureOpenAI({ baseURL, apiKey: KEY, apiVersion: 'v9', deployment: 'east' })),
    '/deployments/east/chat/completions?api-version=v9',
  ],
  'a subclass with private state': [(baseURL) => Object.freeze(new Signed(baseURL, 'signed')), '"x-mark":"signed"'],
  'a client whose key is a function': [(baseURL) => new OpenAI({ baseURL, apiKey: async () => KEY }), KEY],
  'a client with its own fetch': [
    (baseURL) => new OpenAI({ baseURL, apiKey: KEY, fetch: marking }),
    '"x-mark":"fetch"',
  ],
  'an instrumented client': [(baseURL) => instrument(new OpenAI({ baseURL, apiKey: KEY })), KEY],
};

/** Its own keys, and its methods up the chain of prototypes. */
const shapeOf = (object) =>
  object === Object.prototype
    ? []
    : [
        ...Reflect.ownKeys(object).map((key) => {
          const { value } = Object.getOwnPropertyDescriptor(object, key);
          return [key, typeof value === 'function' && value];
        }),
        ...shapeOf(Object.getPrototypeOf(object)),
      ];

async function serve(t) {
  const requests: string[] = [];
  const server = await serveModel((body, response, { url, headers }) => {
    requests.push(JSON.stringify({ url, headers }));
    if (body.includes('Endless')) response.writeHead(401).write('Wrong key');
    else if (body.includes('Odd')) response.writeHead(400).end('[{"error":{"message":"The prompt is too long."}}]');
    else response.end(JSON.stringify(completion('Hi')));
  });
  t.after(() => server.close());
  return { baseURL: server.baseURL, requests };
}

for (const [name, [make, mark]] of Object.entries(CLIENTS)) {
  describe(name, () => {
    it('sends the request in its own way, and is left as it was', async (t) => {
      const { baseURL, requests } = await serve(t);
      const client = make(baseURL);
      const before = shapeOf(client);
      assert.equal(await asked({ client, model: 'm' }), 'Hi');
      assert.ok(requests[0].includes(mark), requests[0]);
      assert.deepEqual(shapeOf(client), before);
    });

    it('has its errors read in any shape, and within bounds', async (t) => {
      const settings = { client: make((await serve(t)).baseURL), model: 'm' };
      await assert.rejects(asked(settings, 'Odd'), { code: 'CONTEXT_TOO_LONG' });
      const endless = () => asked({ ...settings, idleTimeoutMs: 1500 }, 'Endless');
      await assert.rejects(afterHeaders(t, 1499, endless), { code: 'AUTHENTICATION' });
    });
  });
}

it('a key that is changed between calls is the one that is sent', async (t) => {
  const { baseURL, requests } = await serve(t);
  const client = new OpenAI({ baseURL, apiKey: KEY });
  await asked({ client, model: 'm' });
  client.apiKey = 'sk-second-0123456789';
  await asked({ client, model: 'm' });
  assert.match(requests[1], /sk-second/);
});

it('a subclass that replaces `request` makes the request itself', async (t) => {
  class Counting extends OpenAI {
    #count = 0;

    override request(options) {
      return super.request({ ...options, headers: { 'x-count': `${++this.#count}` } });
    }
  }
  const { baseURL, requests } = await serve(t);
  assert.equal(await asked({ client: new Counting({ baseURL, apiKey: KEY }), model: 'm' }), 'Hi');
  assert.match(requests[0], /"x-count":"1"/);
});
