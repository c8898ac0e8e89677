// What the live tests cannot show of Ollama's cuts: how often it is asked, and a proxy that hides its own API.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { OpenAI } from 'openai';
import { configure } from 'spancast';
import { recordEachTest } from '../support/setup.js';
import { asked, completion, refusal } from './support.js';

recordEachTest();

function ollama(prompt_tokens, own, completion_tokens = 5) {
  const paths = [];
  const fetch = async (url) => {
    const { pathname } = new URL(url);
    paths.push(pathname);
    if (pathname.startsWith('/v1/'))
      return Response.json(completion('Done.', 'stop', { prompt_tokens, completion_tokens }));
    return own?.[pathname]?.() ?? refusal(404, 'Not found.');
  };
  const client = new OpenAI({ baseURL: 'http://localhost:11434/v1', apiKey: 'none', fetch });
  return { paths, settings: { client, model: 'qwen3' } };
}

const loaded = { '/api/ps': () => Response.json({ models: [{ name: 'qwen3:latest', context_length: 4096 }] }) };
const words = (count) => 'word '.repeat(count);
const CUT = { code: 'CONTEXT_TOO_LONG' };

test('a prompt is sent a second time only where it has more bytes than the context has tokens', async () => {
  for (const [count, asks] of [
    [5, []],
    [500, ['/api/ps']],
    [2000, ['/api/ps', '/api/chat']],
  ]) {
    const { settings, paths } = ollama(count + 20, { ...loaded, '/api/chat': () => Response.json({}) });
    assert.equal(await asked(settings, words(count)), 'Done.');
    assert.deepEqual(paths.slice(1), asks);
  }
});

test('a reply that has pushed the prompt out of the context is an error, and is charged', async () => {
  const charged = [];
  configure({ onUsage: ({ outputTokens }) => charged.push(outputTokens) });
  await assert.rejects(asked(ollama(20, loaded, 5000).settings), CUT);
  assert.deepEqual(charged, [5000]);
});

test('behind a proxy, a cut shows in a count of tokens below that of the words', async () => {
  await assert.rejects(asked(ollama(4096).settings, words(5000)), CUT);
  assert.equal(await asked(ollama(5020).settings, words(5000)), 'Done.');
});
