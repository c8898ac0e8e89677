// Which failures are final, what they say, and what is learnt from them.
import assert from 'node:assert/strict';
import { EventEmitter, getEventListeners, once } from 'node:events';
import { PassThrough, Readable } from 'node:stream';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { AzureOpenAI, OpenAI } from 'openai';
import { bedrock } from 'openai/providers/bedrock';
import { configure, run } from 'spancast';
import { z } from 'zod';
import { record } from '../replay/support.js';
import { chunk, serveModel } from '../support/http-model.js';
import { recordEachTest } from '../support/setup.js';
import { asked, completion, delta, inPieces, KEY, refusal, serverThat, sse, sseText, streamed } from './support.js';

const recorder = recordEachTest();

/** The response, the error's code, and how many requests three attempts make. */
const FAILURES = {
  '400': [() => refusal(400, 'Bad.'), 'BAD_REQUEST', 1],
  '401': [() => refusal(401, 'Who?'), 'AUTHENTICATION', 1],
  '402': [() => refusal(402, 'Insufficient Balance'), 'QUOTA_EXCEEDED', 1],
  '402 with Retry-After': [() => refusal(402, 'Later.', { 'retry-after': '0' }), 'RATE_LIMITED', 3],
  '404': [() => refusal(404, 'model "m" not found'), 'MODEL_NOT_FOUND', 1],
  '429': [() => refusal(429, 'Slow down.'), 'RATE_LIMITED', 3],
  '429 for a spent quota': [() => refusal(429, { type: 'insufficient_quota' }), 'QUOTA_EXCEEDED', 1],
  '429 for a spend limit': [() => refusal(429, { code: 'project_spend_limit_exceeded' }), 'QUOTA_EXCEEDED', 1],
  '503 in HTML': [() => new Response('<h1>Down</h1>', { status: 503 }), 'SERVER_ERROR', 3],
  '500 that says not to retry': [() => refusal(500, 'No.', { 'x-should-retry': 'false' }), 'SERVER_ERROR', 1],
  "llama.cpp's overflow": [() => refusal(400, { code: 400, type: 'exceed_context_size_error' }), 'CONTEXT_TOO_LONG', 1],
  "vLLM's overflow": [
    () => Response.json({ object: 'error', message: 'maximum context length is 8' }, { status: 400 }),
    'CONTEXT_TOO_LONG',
    1,
  ],
  "Gemini's bad key": [
    () => Response.json([{ error: { message: 'API key not valid.' } }], { status: 400 }),
    'AUTHENTICATION',
    1,
  ],
  "Azure's filter": [() => refusal(400, { code: 'content_filter' }), 'FILTERED', 1],
  '200 with a passing error': [() => ({ error: { code: 502, message: 'Model down' } }), 'SERVER_ERROR', 3],
  '200 with a final error': [() => ({ error: { code: 402, message: 'No credit' } }), 'QUOTA_EXCEEDED', 1],
  '200 with an error in the stream': [() => sse([{ error: { code: 429, message: 'Busy' } }]), 'RATE_LIMITED', 3],
  '200 with blanks': [() => new Response('\n \n'), 'INVALID_REPLY', 3],
  '200 with a web page': [() => new Response('<!doctype html><p>Log in'), 'INVALID_REPLY', 3],
  '200 with no choices': [() => ({ choices: [] }), 'INVALID_REPLY', 3],
  '200 with half a body': [() => new Response('{"choices":[{"mess'), 'REPLY_CUT', 3],
  "DeepSeek's overload as a finish reason": [() => completion('', 'insufficient_system_resource'), 'SERVER_ERROR', 3],
  'a stream that ends while the model thinks': [() => sse([delta({ content: '<think>hm' })]), 'REPLY_CUT', 3],
  'a body that fails in its own way': [
    () => new Response(new ReadableStream({ pull: (controller) => controller.error(new Error('Bad gzip.')) })),
    'REPLY_CUT',
    3,
  ],
  'no connection': [
    () => Promise.reject(new TypeError('fetch failed', { cause: { code: 'ECONNREFUSED' } })),
    'CONNECTION_FAILED',
    3,
  ],
};

for (const [name, [respond, code, sent]] of Object.entries(FAILURES)) {
  test(`${name} is ${code} after ${sent} request(s), streamed or not`, async () => {
    for (const how of [asked, streamed]) {
      const { settings, requests } = serverThat(respond, { maxRetries: 2 });
      await assert.rejects(how(settings), { name: 'ModelError', code, retryable: sent > 1 });
      assert.equal(requests.length, sent);
    }
  });
}

const throws = (error) => () => Promise.reject(error);
const identity = (getToken) => ({
  apiKey: null,
  workloadIdentity: { identityProviderId: 'i', serviceAccountId: 's', provider: { tokenType: 'jwt', getToken } },
});

/** The client's options, the error's code, and the cause that its message gives. */
const UNSENT = {
  'a key function that throws': [{ apiKey: throws(new Error('Vault sealed.')) }, 'KEY_UNAVAILABLE', /Vault sealed/],
  'a key function that loses its connection': [{ apiKey: throws(new Error('ECONNRESET')) }, 'KEY_UNAVAILABLE', /RESET/],
  'a key function that another server refuses': [
    { apiKey: throws(new OpenAI.NotFoundError(404, { message: 'No such secret.' }, undefined, new Headers())) },
    'KEY_UNAVAILABLE',
    /No such secret/,
  ],
  'a key function that gives nothing': [{ apiKey: async () => undefined }, 'KEY_UNAVAILABLE', /returned undefined/],
  'an identity with no token': [identity(throws(new SyntaxError('Bad file.'))), 'KEY_UNAVAILABLE', /Bad file/],
  'an identity whose token is refused': [identity(async () => 'jwt'), 'KEY_UNAVAILABLE', /Expired/],
  'an admin key alone': [{ apiKey: null, adminAPIKey: KEY }, 'REQUEST_NOT_SENT', /authentication method/],
  'a key of two lines': [{ apiKey: `${KEY}\nmore` }, 'REQUEST_NOT_SENT', /invalid header value/],
  'a header that is not Latin': [{ defaultHeaders: { 'X-Team': '東京' } }, 'REQUEST_NOT_SENT', /ByteString/],
  "a provider's failed sign-in": [
    {
      apiKey: null,
      baseURL: null,
      provider: bedrock({ baseURL: 'http://127.0.0.1/v1', tokenProvider: throws(new Error('No role.')) }),
    },
    'REQUEST_NOT_SENT',
    /No role/,
  ],
};

for (const [name, [options, code, cause]] of Object.entries(UNSENT)) {
  test(`${name} is ${code}, and costs nothing`, async () => {
    const paths = [];
    const fetch = async (url) => {
      paths.push(new URL(url).pathname);
      return Response.json({ error: 'invalid_grant', error_description: 'Expired.' }, { status: 400 });
    };
    const client = new OpenAI({ baseURL: 'http://127.0.0.1/v1', apiKey: KEY, ...options, fetch });
    for (const how of [asked, streamed]) {
      const { output: error, usage } = await run(() => how({ client, model: 'm' }).catch((thrown) => thrown));
      assert.deepEqual([error.code, error.retryable, error.status], [code, code === 'KEY_UNAVAILABLE', undefined]);
      assert.match(error.summary, /was sent nothing, since the client could not .* Check /);
      assert.match(error.message, cause);
      assert.doesNotMatch(inspect(error, { depth: null }), /sk-test/);
      assert.equal(usage.totalTokens, 0);
    }
    assert.deepEqual(
      paths.filter((path) => path !== '/oauth/token'),
      [],
    );
  });
}

test('params that are no JSON are not sent', async () => {
  const { settings, requests } = serverThat(completion('Hi'));
  await assert.rejects(asked({ ...settings, params: { seed: 1n } }), { code: 'REQUEST_NOT_SENT', message: /BigInt/ });
  assert.deepEqual(requests, []);
});

test('a subclass that fails to get its key is asked again', async () => {
  const tries = [throws(new Error('Vault sealed.')), async () => {}];
  class Vaulted extends OpenAI {
    protected override prepareOptions = () => tries.shift()();
  }
  const client = new Vaulted({ apiKey: KEY, fetch: async () => Response.json(completion('Hi')) });
  assert.equal(await asked({ client, model: 'm' }), 'Hi');
});

test('a key that comes after the call has timed out is not used', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const vault = new EventEmitter();
  const fetch = t.mock.fn(async () => Response.json(completion('Hi')));
  const apiKey = () => new Promise<string>((resolve) => vault.emit('asked', resolve));
  const wanted = once(vault, 'asked');
  const answer = asked({ client: new OpenAI({ apiKey, fetch }), model: 'm', retry: { attempts: 1 } });
  const [give] = await wanted;
  t.mock.timers.tick(600_000);
  await assert.rejects(answer, { code: 'IDLE_TIMEOUT' });
  give(KEY);
  await new Promise(setImmediate);
  assert.equal(fetch.mock.callCount(), 0);
});

test('a token that comes at the second attempt is used', async () => {
  const tokens = [throws(new Error('Busy.')), async () => KEY];
  const client = new AzureOpenAI({
    baseURL: 'http://127.0.0.1/openai',
    apiVersion: '1',
    azureADTokenProvider: () => tokens.shift()(),
    fetch: async (_url, { headers }) => Response.json(completion(headers.get('authorization').slice(0, 6))),
  });
  assert.equal(await asked({ client, model: 'm' }), 'Bearer');
});

test('Retry-After is read in milliseconds, in seconds and as a date', async () => {
  const waitOf = (headers) =>
    asked({ ...serverThat(() => refusal(429, 'Wait.', headers)).settings, retry: { attempts: 1 } }).catch(
      (e) => e.retryAfterMs,
    );
  assert.equal(await waitOf({ 'retry-after-ms': '250', 'retry-after': '9' }), 250);
  assert.equal(await waitOf({ 'retry-after': '1.5' }), 1500);
  assert.ok((await waitOf({ 'retry-after': new Date(Date.now() + 600_000).toUTCString() })) > 500_000);
  assert.equal(await waitOf({ 'retry-after': 'soon' }), undefined);
});

test('a refusal costs nothing, and a cut stream is charged an estimate', async () => {
  const { settings } = serverThat([
    () => refusal(503, 'Busy.'),
    () => sse([delta({ reasoning: 'hm' })]),
    completion('Hi', 'stop', { prompt_tokens: 1 }),
  ]);
  const { usage } = await run(() => streamed(settings));
  assert.deepEqual([usage.calls, usage.estimatedCalls], [2, 1]);
});

async function overHttp(t, write) {
  const closed = [];
  const server = await serveModel((_body, response) => {
    closed.push(once(response, 'close'));
    write(response.writeHead(200, { 'content-type': 'text/event-stream' }));
  });
  t.after(() => server.close());
  return { ...server, closed };
}

for (const [name, end, code] of [
  ['is destroyed', (response) => response.destroy(), 'REPLY_CUT'],
  ['closes with no finish reason', (response) => response.end(), 'REPLY_CUT'],
  ['stalls', () => {}, 'IDLE_TIMEOUT'],
]) {
  test(`a stream that ${name} after its first text is an error, and its connection closes`, async (t) => {
    const { settings, closed } = await overHttp(t, (response) =>
      response.write(chunk({ content: 'He' }), () => end(response)),
    );
    const idleTimeoutMs = code === 'IDLE_TIMEOUT' ? 300 : undefined;
    await assert.rejects(streamed({ ...settings, idleTimeoutMs, retry: { attempts: 1 } }), { code });
    await Promise.all(closed);
  });
}

test('keep-alive comments do not keep a silent request alive, nor does a body that never comes', async (t) => {
  const { settings, closed } = await overHttp(t, (response) => {
    const timer = setInterval(() => response.write(': keep-alive\n\n'), 5);
    response.on('close', () => clearInterval(timer));
  });
  await assert.rejects(asked({ ...settings, idleTimeoutMs: 60 }), { code: 'IDLE_TIMEOUT', message: /idleTimeoutMs/ });
  await assert.rejects(asked(serverThat(() => new Promise(() => {}), { timeout: 20 }).settings), {
    code: 'IDLE_TIMEOUT',
  });
  await Promise.all(closed);
});

test('a whole reply stands, though its connection then stays open or breaks', async (t) => {
  const whole = chunk({ content: 'Hi' }, 'stop');
  const open = await overHttp(t, (response) => response.write(`${whole}data: [DONE]\n\n`));
  assert.equal((await streamed(open.settings)).result, 'Hi');
  await Promise.all(open.closed);
  const broken = await overHttp(t, (response) => response.write(whole, () => response.socket.end()));
  assert.equal((await streamed(broken.settings)).result, 'Hi');
});

test('a request with no signal closes a body that it gives up on, of fetch or of node-fetch', async () => {
  const broken = Buffer.from('data: {"choices": oops\n\n');
  let cancelled = false;
  const web = new ReadableStream({
    start: (controller) => controller.enqueue(broken),
    cancel() {
      cancelled = true;
    },
  });
  const node = new PassThrough();
  node.write(broken);
  for (const body of [web, node]) {
    const { settings } = serverThat(() => Object.defineProperty(new Response(''), 'body', { value: body }));
    await assert.rejects(asked({ ...settings, retry: { attempts: 1 } }), { code: 'INVALID_REPLY' });
  }
  assert.deepEqual([cancelled, node.destroyed], [true, true]);
  const whole = Readable.from([Buffer.from(JSON.stringify(completion('Hello')))]);
  const { settings } = serverThat(() => Object.defineProperty(new Response(''), 'body', { value: whole }));
  assert.equal(await asked(settings), 'Hello');
});

test('no listener is left on a signal that lives on', async () => {
  const { signal } = new AbortController();
  const { settings } = serverThat(completion('Hi'));
  await Promise.all(Array.from({ length: 20 }, () => asked({ ...settings, signal })));
  assert.ok(getEventListeners(signal, 'abort').length <= 1);
});

test('a key that the server echoes is in no error and no span', async () => {
  configure({ content: true });
  const gateway = 'gw-secret-0123456789';
  const echo = `Bad key ${KEY} / ${gateway}`;
  const seen = [];
  for (const respond of [
    () => refusal(401, { message: echo, code: KEY }, { 'x-echo': echo }),
    () => refusal(400, `${'x'.repeat(985)}${KEY}`),
    () => new Response(echo),
    () => inPieces([`data: {${echo}\n\n`]),
    () => sse([{ error: { message: echo } }]),
    () => Promise.reject(new Error(echo)),
    () => completion({ refusal: echo }),
    () => ({ ...completion(echo), id: KEY, model: KEY }),
  ]) {
    const { settings } = serverThat(respond, {
      apiKey: async () => KEY,
      defaultHeaders: { 'X-Gateway-Auth': `Bearer ${gateway}` },
    });
    seen.push(await asked({ ...settings, output: z.object({ a: z.int() }) }).then(assert.fail, (error) => error));
  }
  const all = inspect([seen, recorder.spans], {
    depth: null,
    maxStringLength: null,
    maxArrayLength: null,
    showHidden: true,
  });
  assert.match(all, /Bad key \[api key\] \/ \[api key\]/);
  assert.doesNotMatch(all, /sk-test|gw-secret/);
});

const formats = (requests) => requests.map((body) => `${body.model} ${body.response_format?.type}`);
const Ok = z.object({ ok: z.boolean() });

test('after a 400 to json_schema, JSON mode is used, and remembered for that server and model', async () => {
  const { settings, requests } = serverThat((body) =>
    body.model === 'm' && body.response_format.type === 'json_schema'
      ? refusal(400, 'response_format is unavailable')
      : completion('{"ok":true}'),
  );
  for (const model of ['m', 'm', 'other']) await asked({ ...settings, model, output: Ok, retry: { attempts: 1 } });
  assert.deepEqual(formats(requests), ['m json_schema', 'm json_object', 'm json_object', 'other json_schema']);
  assert.match(requests[1].messages[0].content, /^Help\.\n\n.*JSON.*\n.*"ok"/);
});

test('a server that takes json_schema but no JSON mode is not made to give it up by one schema', async () => {
  const Odd = z.object({ ok: z.boolean(), odd: z.int().optional() });
  const { settings, requests } = serverThat(({ response_format: format }) => {
    if (format?.type === 'json_object') return refusal(400, "'response_format.type' must be 'json_schema' or 'text'");
    return format?.json_schema.schema.properties.odd
      ? refusal(500, 'JSON schema conversion failed')
      : completion('{"ok":true}');
  });
  for (const output of [Odd, Odd, Ok]) await asked({ ...settings, output });
  assert.deepEqual(formats(requests), [
    'm json_schema',
    'm json_object',
    'm undefined',
    'm undefined',
    'm json_schema',
  ]);
});

test('nothing is learnt from a change that did not help, or from a value that is merely wrong', async () => {
  const { settings, requests } = serverThat(() => refusal(400, 'Trouble with response_format'));
  for (const _ of [1, 2]) await assert.rejects(asked({ ...settings, output: Ok }), { code: 'BAD_REQUEST' });
  assert.deepEqual(formats(requests).slice(0, 3), formats(requests).slice(3));
  const hot = serverThat(() => refusal(400, "Invalid 'temperature': above maximum value 2"));
  await assert.rejects(asked({ ...hot.settings, temperature: 9 }), /above maximum/);
  assert.equal(hot.requests.length, 1);
});

test('only what was set is sent, and params cannot raise maxTokens', async () => {
  const { settings, requests } = serverThat(completion('Hi'));
  await asked(settings);
  await asked({ ...settings, maxTokens: 9, params: { seed: 1, max_completion_tokens: 99 } });
  assert.deepEqual(
    requests.map(({ messages: _, ...rest }) => rest),
    [{ model: 'm' }, { model: 'm', seed: 1, max_tokens: 9 }],
  );
});

test('the Responses API gets chat params and pictures under its own names, and its failures are typed', async () => {
  const reply = (content, more?) => ({
    status: 'completed',
    output: [{ type: 'message', content: [content] }],
    ...more,
  });
  const words = { type: 'output_text', text: 'Hi' };
  const { settings, requests } = serverThat(reply(words));
  const prompt = [{ role: 'user', content: [{ type: 'image_url', image_url: { url: 'data:,' } }] }];
  await asked({ ...settings, api: 'responses', maxTokens: 20, params: { reasoning_effort: 'low' } }, prompt);
  const { input, ...rest } = requests[0];
  assert.deepEqual(rest, { model: 'm', store: false, reasoning: { effort: 'low' }, max_output_tokens: 20 });
  assert.deepEqual(input[1].content, [{ type: 'input_image', image_url: 'data:,', detail: 'auto' }]);
  for (const [respond, code] of [
    [reply({ type: 'refusal', refusal: 'No.' }), 'REFUSED'],
    [reply(words, { status: 'incomplete', incomplete_details: { reason: 'content_filter' } }), 'FILTERED'],
    [() => sse([{ type: 'response.failed', response: { error: { code: 'server_error' } } }]), 'SERVER_ERROR'],
    [() => sse([{ type: 'error', code: 'insufficient_quota', message: 'No.' }]), 'QUOTA_EXCEEDED'],
    [() => inPieces([sseText([{ type: 'response.output_text.delta', delta: 'He' }])]), 'REPLY_CUT'],
  ]) {
    await assert.rejects(streamed({ ...serverThat(respond).settings, api: 'responses' }), { code });
  }
});

test('the environment names the server, and its key goes nowhere else', async (t) => {
  const seen = [];
  const server = await serveModel((_body, response, { headers }) => {
    seen.push([headers.authorization, headers['openai-organization']]);
    response.end(JSON.stringify(completion('Hi')));
  });
  const before = process.env;
  t.after(() => {
    process.env = before;
    return server.close();
  });
  process.env = { OPENAI_BASE_URL: 'localhost:11434' };
  await assert.rejects(asked({ model: 'm' }), { code: 'INVALID_BASE_URL' });
  process.env = { OPENAI_BASE_URL: server.baseURL, OPENAI_ORG_ID: 'org-1' };
  await assert.rejects(asked({}), { code: 'MISSING_MODEL', message: /SPANCAST_MODEL/ });
  await asked({ model: 'm' });
  process.env.OPENAI_API_KEY = ` ${KEY}\n`;
  await asked({ model: 'm' });
  await asked({ model: 'm', client: new OpenAI({ baseURL: server.baseURL, apiKey: 'own', organization: null }) });
  assert.deepEqual(seen, [
    [undefined, undefined],
    [`Bearer ${KEY}`, undefined],
    ['Bearer own', undefined],
  ]);
  await assert.rejects(
    asked({ model: 'm', client: KEY }),
    (error) => /OpenAI instance/.test(error.message) && !error.message.includes(KEY),
  );
});

test('a key that the server echoes is in no recording', async () => {
  for (const respond of [completion(`Your key is ${KEY}`), () => refusal(401, `Your key is ${KEY}`)]) {
    const { recording } = await record(() => asked(serverThat(respond).settings));
    assert.match(JSON.stringify(recording), /Your key is \[api key\]/);
    assert.doesNotMatch(JSON.stringify(recording), /sk-test/);
  }
});
