import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { OpenAI } from 'openai';
import { instrument } from 'spancast';
import { asker } from '../budgets/support.js';
import { serveModel } from '../support/http-model.js';
import { afterHeaders } from './support.js';

async function serve(t, write) {
  const closed = [];
  const server = await serveModel((_body, response) => {
    closed.push(once(response, 'close'));
    write(response);
  });
  t.after(() => server.close());
  return { ...server, closed };
}

const options = { timeout: 20_000 };

test("an error's body that never ends gives the error with what came, and is closed", options, async (t) => {
  const { settings, closed } = await serve(t, (response) => response.writeHead(401).write('Wrong key'));
  const direct = instrument(settings.client.withOptions({})).chat.completions.create({ model: 'm', messages: [] });
  await Promise.all([
    assert.rejects(asker('Hi', settings), { code: 'AUTHENTICATION', message: /Wrong key/ }),
    assert.rejects(direct, { status: 401 }),
  ]);
  const impatient = () => asker('Hi', { ...settings, idleTimeoutMs: 1500 });
  await assert.rejects(afterHeaders(t, 1499, impatient), { code: 'AUTHENTICATION' });
  await Promise.all(closed);
});

test("an error's body is read only up to a size", options, async (t) => {
  const piece = Buffer.alloc(1e6, 'x');
  let written = 0;
  const { settings, closed } = await serve(t, (response) => {
    const more = (error?) => !error && ++written < 200 && response.write(piece, more);
    response.writeHead(400);
    more();
  });
  await assert.rejects(asker('Hi', settings), { code: 'BAD_REQUEST' });
  await Promise.all(closed);
  assert.ok(written < 50, `${written} MB`);
});

test("a body that is given up on is closed, though the client's own fetch has cloned it", options, async (t) => {
  for (const status of [200, 400]) {
    const { baseURL, closed } = await serve(t, (response) => response.writeHead(status).write('data: nonsense\n\n'));
    const logging = async (url, init) => {
      const response = await fetch(url, init);
      response
        .clone()
        .text()
        .catch(() => {});
      return response;
    };
    const client = new OpenAI({ baseURL, apiKey: 'none', fetch: logging });
    await assert.rejects(asker('Hi', { client, model: 'm', retry: { attempts: 1 } }), { name: 'ModelError' });
    await Promise.all(closed);
  }
});
