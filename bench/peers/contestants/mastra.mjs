// Mastra's agents and workflows, traced by its observability package.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { createTool } from '@mastra/core/tools';
import { createStep, createWorkflow } from '@mastra/core/workflows';
import { Observability } from '@mastra/observability';
import { z } from 'zod';
import { INSTRUCTIONS, lookUp, MODEL, SERVER, STEPS, schemaOf } from './task.mjs';
import { batched, sinkFor } from './tracing.mjs';

export function create(mode) {
  const ended = batched(sinkFor(mode, (span) => span));
  const exporter = {
    name: 'bench',
    async flush() {},
    async shutdown() {},
    async exportTracingEvent({ type, exportedSpan }) {
      if (type === 'span_ended') ended(exportedSpan);
    },
  };
  const model = createOpenAICompatible({ name: 'mock', ...SERVER, supportsStructuredOutputs: true })(MODEL);
  const agentWith = (id, more) => new Agent({ id, name: id, instructions: INSTRUCTIONS, model, ...more });
  const { name, description, execute } = lookUp;
  const agent = agentWith('classifier');
  const tools = { [name]: createTool({ id: name, description, inputSchema: lookUp.inputOf(z), execute }) };
  const equipped = agentWith('equipped', { tools });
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
  const observability = new Observability({ configs: { bench: { serviceName: 'bench', exporters: [exporter] } } });
  new Mastra({ agents: { agent, equipped }, workflows, observability, logger: false });

  const runner =
    (workflow) =>
    async (inputData = {}) =>
      (await (await workflow.createRun()).start({ inputData })).result;
  return {
    call,
    ...Object.fromEntries(Object.entries(workflows).map(([job, workflow]) => [job, runner(workflow)])),
    tools: async (prompt) => (await equipped.generate(prompt, { maxSteps: STEPS })).text,
    chat: async (history, content) => (await agent.generate([...history, { role: 'user', content }])).text,
    async stream(prompt, onText) {
      for await (const text of (await agent.stream(prompt)).textStream) onText(text);
    },
  };
}
