// OpenAI's Agents SDK on Chat Completions, with its own batch processor in place of its exporter to OpenAI.
import {
  Agent,
  BatchTraceProcessor,
  OpenAIChatCompletionsModel,
  Runner,
  setTraceProcessors,
  tool,
  withTrace,
} from '@openai/agents';
import OpenAI from 'openai';
import { z } from 'zod';
import { byHand, INSTRUCTIONS, lookUp, MODEL, SERVER, schemaOf } from './task.mjs';
import { sinkFor } from './tracing.mjs';

export function create(mode) {
  const sink = sinkFor(mode, (item) => item.toJSON());
  setTraceProcessors([new BatchTraceProcessor({ export: async (items) => sink(items) }, { scheduleDelay: 1000 })]);
  const model = new OpenAIChatCompletionsModel(new OpenAI(SERVER), MODEL);
  const agentWith = (more) => new Agent({ name: 'classifier', instructions: INSTRUCTIONS, model, ...more });
  const { name, description, execute } = lookUp;
  const plain = agentWith();
  const structured = agentWith({ outputType: schemaOf(z) });
  const equipped = agentWith({ tools: [tool({ name, description, parameters: lookUp.inputOf(z), execute })] });
  const runner = new Runner();
  const answer = (agent, input) => runner.run(agent, input).then((result) => result.finalOutput);
  const itemOf = ({ role, content }) =>
    role === 'user'
      ? { role, content }
      : { role, status: 'completed', content: [{ type: 'output_text', text: content }] };
  let items;

  return {
    ...byHand(
      (prompt) => answer(structured, prompt),
      (work) => withTrace('flow', work),
    ),
    tools: (prompt) => answer(equipped, prompt),
    chat(history, content) {
      // An application keeps the history in this form.
      items ??= history.map(itemOf);
      return answer(plain, [...items, { role: 'user', content }]);
    },
    async stream(prompt, onText) {
      const result = await runner.run(plain, prompt, { stream: true });
      for await (const text of result.toTextStream()) onText(text);
      await result.completed;
    },
  };
}
