// The latest of each client, the AI SDK's version 7 among them, on Node 24 and under `spancast/register`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { node24 } from '../support/servers/node24.js';
import { API_KEY, serveWires } from '../support/wire-server.js';
import { Project, tarball } from './project.js';

const EARLY = `
import OpenAI from 'openai';
export const options = { baseURL: process.argv[2], apiKey: '${API_KEY}' };
export const openai = new OpenAI(options);
`;

const PROGRAM = `
import { createAnthropic } from '@ai-sdk/anthropic';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import { generateText, streamText } from 'ai';
import { ask, attachment, instrument, role, run, withScope } from 'spancast';
import { openai, options } from './early.mjs';

const messages = [{ role: 'user', content: 'Hi' }];
const origin = new URL(options.baseURL).origin;
const claude = createAnthropic(options)('claude-sonnet-4-6');
const png = Buffer.from('89504e47', 'hex');
const calls = [
  async () => (await openai.chat.completions.create({ model: 'gpt-4o-mini', messages })).choices[0].message.content,
  () => new Anthropic({ ...options, baseURL: origin }).messages.stream({ model: 'claude-sonnet-4-6', max_tokens: 99, messages }).finalText(),
  async () => (await new GoogleGenAI({ ...options, httpOptions: { baseUrl: origin } }).models.generateContent({ model: 'gemini-2.5-flash', contents: 'Hi' })).text,
  async () => (await generateText({ model: claude, prompt: 'Hi' })).text,
  () => streamText({ model: instrument(claude), prompt: [{ role: 'user', content: [{ type: 'file', data: png, mediaType: 'image/png' }] }], onError() {} }).text,
  role({ instructions: 'Be brief.', model: claude }, () => ask([attachment(png, 'image/png')])),
];
const result = await run(async () => {
  const texts = [];
  for (const call of calls) texts.push(await call());
  return texts;
}, { budget: { usd: 5 } }).catch(({ code }) => ({ output: code }));
const codeOf = (error) => error && (error.code === 'BUDGET_EXCEEDED' ? error.code : codeOf(error.cause));
const spent = result.usage && (await Promise.all(calls.map((call) => withScope({ budget: { tokens: 5 } }, async () => call()).catch(codeOf))));
console.log(JSON.stringify({ version: claude.specificationVersion, output: result.output, tokens: result.usage?.totalTokens, spent }));
`;

test('each is metered and capped, one made earlier too, and noticed where nothing meters it', async (t) => {
  const { baseURL, ledger, seen } = await serveWires(t);
  const project = new Project(undefined, await node24());
  project.write('package.json', {});
  project.write('early.mjs', EARLY);
  project.write('main.mjs', PROGRAM);
  await project.install(
    await tarball(),
    'ai@7',
    '@ai-sdk/anthropic@4',
    '@anthropic-ai/sdk',
    '@google/genai',
    'openai@7',
  );
  const start = async (...flags) =>
    JSON.parse((await project.run(['node', ...flags, 'main.mjs', baseURL])).stdout.trim().split('\n').at(-1) ?? '');

  const metered = await start('--import', './early.mjs', '--import', 'spancast/register');
  const six = (value) => Array(6).fill(value);
  assert.deepEqual(metered, {
    version: 'v4',
    output: six('Hello there'),
    tokens: ledger.tokens,
    spent: six('BUDGET_EXCEEDED'),
  });
  assert.equal(seen.length, 6);
  for (const { body } of seen.slice(4)) assert.equal(body.messages[0].content.at(-1).source.data, 'iVBORw==');
  assert.equal((await start()).output, 'UNMETERED_CALL');
});
