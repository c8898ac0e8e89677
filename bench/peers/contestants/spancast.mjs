import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import OpenAI from 'openai';
import { Agent, ask, Budget, each, graph, pipeline, Role, roles, Traced } from 'spancast';
import { z } from 'zod';
import { BASE_URL, INSTRUCTIONS, MODEL, model, schemaOf } from './task.mjs';
import { counter, startOpenTelemetry } from './tracing.mjs';

/** What a compiler emits for a decorator on a method. */
function decorate(target, key, decorator) {
  Object.defineProperty(target, key, decorator(target, key, Object.getOwnPropertyDescriptor(target, key)));
}

async function startTracing(mode) {
  if (mode === 'untraced') return;
  if (mode !== 'store') return startOpenTelemetry();
  const store = mkdtempSync(join(tmpdir(), 'spancast-bench-'));
  (await import('spancast/otel')).startTelemetry({ store, spanProcessors: [counter] });
  process.on('exit', () => rmSync(store, { recursive: true }));
}

export async function create(mode) {
  await startTracing(mode);
  const output = schemaOf(z);

  class Classifier {
    classify(input) {
      return ask(input.label ?? input, { output });
    }
    method(input) {
      return input;
    }
  }
  decorate(Classifier.prototype, 'classify', Role(INSTRUCTIONS));
  decorate(Classifier.prototype, 'method', Traced());
  const client = new OpenAI({ baseURL: BASE_URL, apiKey: 'none', fetch: model.fetch });
  const budget = mode === 'budget' ? new Budget({ name: 'bench', tokens: 1e12 }) : undefined;
  Agent({ client, model: MODEL, budget })(Classifier);

  const { classify, method } = roles(new Classifier());
  const waiting = (ms, needs) => ({ run: () => classify(`wait ${ms}`), needs });
  const uneven = graph({ a: waiting(100), b: waiting(300), c: waiting(100, ['a']) });
  return {
    call: classify,
    pipeline: pipeline([classify, classify, classify]),
    fanOut: each(classify, { concurrency: 10_000 }),
    graph: () => uneven(),
    method,
  };
}
