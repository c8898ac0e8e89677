// The NestJS example against the tarball: its own Jest suite, then the built service with its own OpenTelemetry.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { openTraces } from 'spancast/otel';
import { collector, until } from '../otel/support.js';
import { serveModel } from '../support/http-model.js';
import { clearOfMidnight } from '../support/midnight.js';
import { readSse } from '../support/sse.js';
import { standInModel } from '../support/stand-in.js';
import { Project, ROOT, tarball } from './project.js';

describe('The NestJS example', { concurrency: 2 }, () => {
  const app = new Project();

  before(async () => {
    app.copy(join(ROOT, 'packages/examples/nest'), '.');
    await app.run(['npm', 'pkg', 'set', `dependencies.spancast=file:${await tarball()}`]);
    assert.doesNotMatch((await app.install()).stderr, /EBADENGINE|ERESOLVE/);
  });

  it('passes its own tests under Jest', async () => {
    await clearOfMidnight(300_000);
    const { stderr } = await app.run(['npm', 'test', '--', '--runInBand']);
    assert.match(stderr, /Test Suites: 2 passed, 2 total/);
  });

  it('nests its agents under its HTTP spans, counts tokens once, and exports no content', async (t) => {
    await app.run(['npm', 'run', 'build']);
    await clearOfMidnight();
    const [model, receiver] = [await serveModel(standInModel()), await collector(t)];
    t.after(() => model.close());
    const env = { ...app.env, ...model.env, PORT: '0', OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url };
    const service = spawn('node', ['dist/src/main.js'], { cwd: app.folder, env, stdio: ['ignore', 'pipe', 'inherit'] });
    t.after(() => service.kill('SIGKILL'));
    let printed = '';
    service.stdout.on('data', (text) => {
      printed += text;
    });
    await until(() => /Listening on \S+\n/.test(printed));
    const url = /Listening on (\S+)/.exec(printed)?.[1];
    const headers = (key: string) => ({ 'x-api-key': key, 'content-type': 'application/json' });
    const post = (key: string, path: string) =>
      fetch(url + path, { method: 'POST', headers: headers(key), body: '{"text":"A private question"}' });

    const [events, summary] = await Promise.all([
      post('acme-user', '/chats/c1').then(readSse),
      post('globex-admin', '/summaries').then((response) => response.json()),
    ]);
    assert.deepEqual(summary, { summary: 'This is the answer of a stand-in model.' });
    let charged = 0;
    for (const key of ['acme-admin', 'globex-admin']) {
      const status = await (await fetch(`${url}/usage`, { headers: headers(key) })).json();
      charged += (status as { spent: { tokens: number } }).spent.tokens;
    }
    service.kill('SIGTERM');
    assert.deepEqual(await once(service, 'exit'), [0, null]);

    const exported = receiver.spans();
    const lineOf = (spanId: string | undefined): string[] => {
      const span = exported.find((candidate) => candidate.spanId === spanId);
      return span ? [...lineOf(span.parentId), span.name] : [];
    };
    const lastCallOf = (tenant: string) =>
      exported.findLast(({ name, attributes }) => name === 'chat scripted' && attributes['spancast.tenant'] === tenant);
    const summarizing = ['POST', 'SupportController.summarize', 'SupportService.summarize', 'chat scripted'];
    assert.deepEqual(lineOf(lastCallOf('globex')?.spanId), summarizing);
    const chatting = ['POST', 'SupportController.chat', 'invoke_workflow run', 'invoke_workflow reviewed'];
    assert.deepEqual(lineOf(lastCallOf('acme')?.spanId).slice(0, 4), chatting);
    const tokens = exported.flatMap(({ attributes }) =>
      ['input', 'output'].map((kind) => Number(attributes[`gen_ai.usage.${kind}_tokens`] ?? 0)),
    );
    assert.ok(charged > 0);
    assert.equal(
      tokens.reduce((sum, count) => sum + count),
      charged,
    );

    assert.doesNotMatch(JSON.stringify(exported), /private question/);
    const stored = await openTraces(join(app.folder, '.spancast')).load(events.at(-1)?.[1].traceId);
    assert.match(JSON.stringify(stored.spans), /private question/);
  });
});
