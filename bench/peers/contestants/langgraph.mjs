// LangGraph with no checkpointer, traced by a subclass of the tracer that LangSmith's is built on.
import { tool } from '@langchain/core/tools';
import { BaseTracer } from '@langchain/core/tracers/base';
import { Annotation, MessagesAnnotation, Send, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { z } from 'zod';
import { BASE_URL, INSTRUCTIONS, lookUp, MODEL, model, SERVER, schemaOf } from './task.mjs';
import { batched, sinkFor } from './tracing.mjs';

export function create(mode) {
  const ended = batched(sinkFor(mode, ({ child_runs: _children, serialized: _code, ...run }) => run));
  class Tracer extends BaseTracer {
    name = 'bench';
    async persistRun() {}
    onRunUpdate(run) {
      ended(run);
    }
  }
  const traced = () => ({ callbacks: [new Tracer()] });

  const configuration = { baseURL: BASE_URL, fetch: model.fetch };
  const llm = new ChatOpenAI({ model: MODEL, apiKey: SERVER.apiKey, useResponsesApi: false, configuration });
  const chat = llm.withStructuredOutput(schemaOf(z));
  const state = Annotation.Root({
    input: Annotation(),
    outputs: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }),
  });
  const node = (promptOf) => async (current) => ({
    outputs: [
      await chat.invoke([
        ['system', INSTRUCTIONS],
        ['user', promptOf(current)],
      ]),
    ],
  });
  const classify = node(({ input, outputs }) => outputs?.at(-1)?.label ?? input);
  const runnable = (build) => {
    const compiled = build(new StateGraph(state)).compile();
    return async (input) => (await compiled.invoke({ input }, traced())).outputs;
  };
  const last = (run) => async (input) => (await run(input)).at(-1);
  const [short, long] = [node(() => 'wait 100'), node(() => 'wait 300')];

  const agentOf = (bound) =>
    new StateGraph(MessagesAnnotation)
      .addNode('agent', async ({ messages }) => ({
        messages: [await bound.invoke([['system', INSTRUCTIONS], ...messages])],
      }))
      .addEdge(START, 'agent');
  const tools = [
    tool(lookUp.execute, { name: lookUp.name, description: lookUp.description, schema: lookUp.inputOf(z) }),
  ];
  const plain = agentOf(llm).compile();
  const equipped = agentOf(llm.bindTools(tools))
    .addNode('tools', new ToolNode(tools))
    .addConditionalEdges('agent', toolsCondition)
    .addEdge('tools', 'agent')
    .compile();
  const answer = async (agent, messages) => (await agent.invoke({ messages }, traced())).messages.at(-1).content;

  return {
    tools: (prompt) => answer(equipped, [['user', prompt]]),
    chat: (history, prompt) => answer(plain, [...history, ['user', prompt]]),
    async stream(prompt, onText) {
      const chunks = await plain.stream({ messages: [['user', prompt]] }, { ...traced(), streamMode: 'messages' });
      for await (const [chunk] of chunks) onText(chunk.content);
    },
    call: last(runnable((g) => g.addNode({ classify }).addEdge(START, 'classify'))),
    pipeline: last(runnable((g) => g.addSequence({ a: classify, b: classify, c: classify }).addEdge(START, 'a'))),
    fanOut: runnable((g) =>
      g
        .addNode({ classify })
        .addConditionalEdges(START, (s) => s.input.map((input) => new Send('classify', { input }))),
    ),
    graph: runnable((g) =>
      g.addNode({ a: short, b: long, c: short }).addEdge(START, 'a').addEdge(START, 'b').addEdge('a', 'c'),
    ),
  };
}
