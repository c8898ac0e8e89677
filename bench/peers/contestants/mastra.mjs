// Mastra's agents and workflows, traced by its observability package.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { createStep, createWorkflow } from '@mastra/core/workflows';
import { Observability } from '@mastra/observability';
import { z } from 'zod';
import { BASE_URL, INSTRUCTIONS, MODEL, model, schemaOf } from './task.mjs';
import { spans } from './tracing.mjs';

const discard = {
  name: 'discard',
  async flush() {},
  async shutdown() {},
  async exportTracingEvent({ type }) {
    if (type === 'span_ended') spans.ended++;
  },
};

export function create() {
  const server = {
    name: 'mock',
    baseURL: BASE_URL,
    apiKey: 'none',
    fetch: model.fetch,
    supportsStructuredOutputs: true,
  };
  const agent = new Agent({
    id: 'classifier',
    name: 'classifier',
    instructions: INSTRUCTIONS,
    model: createOpenAICompatible(server)(MODEL),
  });
  const structuredOutput = { schema: schemaOf(z) };
  const call = async (prompt, tracingContext) =>
    (await agent.generate(prompt, { structuredOutput, tracingContext })).object;

  const anything = { inputSchema: z.any(), outputSchema: z.any() };
  const step = (id, fixed) =>
    createStep({
      id,
      ...anything,
      execute: ({ inputData, tracingContext }) => call(fixed ?? inputData.label ?? inputData, tracingContext),
    });
  const flow = (id) => createWorkflow({ id, ...anything });
  const workflows = {
    pipeline: flow('pipeline').then(step('a')).then(step('b')).then(step('c')).commit(),
    fanOut: flow('fanOut').foreach(step('each'), { concurrency: 10_000 }).commit(),
    graph: flow('graph')
      .parallel([step('a', 'wait 100'), step('b', 'wait 300')])
      .then(step('c', 'wait 100'))
      .commit(),
  };
  const observability = new Observability({ configs: { bench: { serviceName: 'bench', exporters: [discard] } } });
  new Mastra({ agents: { agent }, workflows, observability });

  const runner =
    (workflow) =>
    async (inputData = {}) =>
      (await (await workflow.createRun()).start({ inputData })).result;
  return { call, ...Object.fromEntries(Object.entries(workflows).map(([job, workflow]) => [job, runner(workflow)])) };
}
