// What every toolchain must compile and run, in either decorator dialect and either module system.
import { deepStrictEqual, ok, rejects } from 'node:assert';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { trace } from '@opentelemetry/api';
import { NodeSDK } from '@opentelemetry/sdk-node';
import { OpenAI } from 'openai';
import {
  Agent,
  ask,
  BudgetExceededError,
  configure,
  instrument,
  pipeline,
  Retry,
  Role,
  roles,
  run,
  Tool,
  Traced,
  withScope,
} from 'spancast';
import { flush, openTraces, startTelemetry, storeProcessor } from 'spancast/otel';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';

const Triage = z.object({ topic: z.string() });

@Agent({ name: 'desk', model: 'gpt-4o-mini', client: (desk: Desk) => desk.client })
class Desk {
  #lookups = 0;

  constructor(readonly client: OpenAI) {}

  @Role({ instructions: 'You triage.', tools: ['lookup'], cache: true })
  @Retry({ baseDelayMs: 1 })
  triage(ticket: string): Promise<{ topic: string }> {
    return ask(ticket, { output: Triage });
  }

  @Tool({ description: 'Finds an order', input: z.object({ id: z.string() }), readOnly: true })
  lookup({ id }: { id: string }): string {
    return `${id}: lookup ${++this.#lookups}`;
  }

  @Role('You answer.')
  async answer({ topic }: { topic: string }): Promise<string> {
    return ask(await this.translate(topic));
  }

  @Traced({ name: 'translate' })
  async translate(content: string): Promise<string> {
    const reply = await this.client.chat.completions.create({
      model: 'gpt-4o-mini',
      messages: [{ role: 'user', content }],
    });
    return reply.choices[0]?.message.content ?? '';
  }
}

/** Serves one chat over HTTP, and gives its trace id. */
async function chat(tenant: string): Promise<string> {
  const model = scriptedModel([
    fails(503),
    callsTool('lookup', { id: 'A7' }),
    says("{topic: 'parcel',}"),
    'colis',
    'It has shipped.',
  ]);
  const desk = new Desk(instrument(model.client));
  const { triage, answer } = roles(desk);
  const team = pipeline([triage, answer]);
  const server = createServer((_request, response) =>
    trace.getTracer('app').startActiveSpan('POST /chat', (span) => {
      const stream = withScope({ tenant, budget: { usd: 1 } }, () => run.stream(() => team('Where is A7?')));
      stream.sendTo(response, { include: ['usage'], onDone: () => span.end() });
    }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const events = await (await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}`)).text();
  server.close().closeAllConnections();
  const done = JSON.parse(/event: done\ndata: (.*)/.exec(events)?.[1] ?? JSON.stringify({ events }));
  deepStrictEqual([done.output, done.usage?.calls], ['It has shipped.', 4], events);
  ok(done.usage.usd > 0);
  await rejects(
    run(() => desk.translate('Hello'), { budget: { tokens: 10 } }),
    BudgetExceededError,
  );
  await rejects(desk.translate('The script has ended'), OpenAI.BadRequestError);
  return done.traceId;
}

async function checkTrace(traceId: string): Promise<void> {
  await flush();
  const { spans } = await openTraces().load(traceId);
  const lineOf = (spanId: string | undefined): string[] => {
    const span = spans.find((candidate) => candidate.spanId === spanId);
    return span ? [...lineOf(span.parentId), span.name] : [];
  };
  const direct = spans.find(({ parentId }) => lineOf(parentId).includes('translate'));
  deepStrictEqual(lineOf(direct?.spanId), [
    'POST /chat',
    'invoke_workflow run',
    'invoke_workflow pipeline',
    'send answer',
    'invoke_agent desk',
    'translate',
    'chat gpt-4o-mini',
  ]);
  ok(spans.some(({ attributes }) => attributes['gen_ai.tool.call.result'] === 'A7: lookup 1'));
}

export async function main(): Promise<string> {
  const telemetry = startTelemetry();
  await checkTrace(await chat('with startTelemetry'));
  await telemetry.shutdown();

  const own = new NodeSDK({
    spanProcessors: [storeProcessor()],
    metricReaders: [],
    logRecordProcessors: [],
    autoDetectResources: false,
  });
  own.start();
  configure({ content: true });
  await checkTrace(await chat('with its own provider'));
  await own.shutdown();
  return 'It works.';
}
