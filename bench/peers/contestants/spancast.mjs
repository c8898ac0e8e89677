import OpenAI from 'openai';
import { Agent, ask, Budget, each, graph, instrument, pipeline, Role, roles, run, Traced, tool } from 'spancast';
import { z } from 'zod';
import { aiSdkCall, anthropicCall, openaiCall } from './clients.mjs';
import { INSTRUCTIONS, lookUp, MODEL, SERVER, schemaOf } from './task.mjs';
import { startOpenTelemetry } from './tracing.mjs';

/** What a compiler emits for a decorator on a method. */
function decorate(target, key, decorator) {
  Object.defineProperty(target, key, decorator(target, key, Object.getOwnPropertyDescriptor(target, key)));
}

async function startTracing(mode) {
  if (mode === 'stored') (await import('spancast/otel')).startTelemetry();
  else if (mode !== 'untraced') await startOpenTelemetry(mode);
}

const clients = {
  openai: () => openaiCall({ wrap: instrument }),
  fetch: () => openaiCall({ fetch: instrument(SERVER.fetch) }),
  global() {
    globalThis.fetch = SERVER.fetch;
    instrument();
    return openaiCall({ fetch: globalThis.fetch });
  },
  anthropic: () => anthropicCall({ wrap: instrument }),
  aiSdk: () => aiSdkCall({ wrap: instrument }),
};

export async function create(mode) {
  await startTracing(mode);
  const output = schemaOf(z);

  class Classifier {
    classify(input) {
      return ask(input.label ?? input, { output });
    }
    reply(prompt) {
      return ask(prompt);
    }
    research(prompt) {
      return ask(prompt);
    }
    tell(prompt) {
      return ask.stream(prompt);
    }
    method(input) {
      return input;
    }
  }
  const { name, description, execute } = lookUp;
  const tools = [tool({ name, description, input: lookUp.inputOf(z), readOnly: true }, execute)];
  for (const key of ['classify', 'reply', 'tell']) decorate(Classifier.prototype, key, Role(INSTRUCTIONS));
  decorate(Classifier.prototype, 'research', Role({ instructions: INSTRUCTIONS, tools }));
  decorate(Classifier.prototype, 'method', Traced());
  const client = new OpenAI(SERVER);
  const budget = mode === 'budget' ? new Budget({ name: 'bench', tokens: 1e12 }) : undefined;
  Agent({ client, model: MODEL, budget })(Classifier);

  const { classify, reply, research, tell, method } = roles(new Classifier());
  const waiting = (ms, needs) => ({ run: () => classify(`wait ${ms}`), needs });
  const uneven = graph({ a: waiting(100), b: waiting(300), c: waiting(100, ['a']) });
  return {
    call: classify,
    pipeline: pipeline([classify, classify, classify]),
    fanOut: each(classify, { concurrency: 10_000 }),
    graph: () => uneven(),
    method,
    tools: research,
    chat: async (history, prompt) => (await run(() => reply(prompt), { history })).output,
    async stream(prompt, onText) {
      for await (const text of tell(prompt)) onText(text);
    },
    clients,
  };
}
