// LangGraph with no checkpointer, traced by a subclass of the tracer that LangSmith's is built on.
import { BaseTracer } from '@langchain/core/tracers/base';
import { Annotation, Send, START, StateGraph } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';
import { z } from 'zod';
import { BASE_URL, INSTRUCTIONS, MODEL, model, schemaOf } from './task.mjs';
import { spans } from './tracing.mjs';

class Discard extends BaseTracer {
  name = 'discard';
  async persistRun() {}
  onRunUpdate() {
    spans.ended++;
  }
}

export function create() {
  const configuration = { baseURL: BASE_URL, fetch: model.fetch };
  const chat = new ChatOpenAI({
    model: MODEL,
    apiKey: 'none',
    useResponsesApi: false,
    configuration,
  }).withStructuredOutput(schemaOf(z));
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
    return async (input) => (await compiled.invoke({ input }, { callbacks: [new Discard()] })).outputs;
  };
  const last = (run) => async (input) => (await run(input)).at(-1);
  const [short, long] = [node(() => 'wait 100'), node(() => 'wait 300')];

  return {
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
