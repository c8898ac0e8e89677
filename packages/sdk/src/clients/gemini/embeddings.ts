// Gemini's embeddings: `embedContent`, `batchEmbedContents`, and `predict` on Vertex AI.
import type { Billed } from '../../scope/usage.js';
import { canonical, digest, type Fields, fieldsOf, listOf } from '../../values/json.js';
import type { Message } from '../../values/message.js';
import { countOf } from '../blocks/reader.js';
import type { Format } from '../direct/format.js';
import { textOf } from '../wire/reader.js';
import { ReceiptReader } from '../wire/receipt.js';
import { geminiFormat } from './format.js';
import { geminiUsage } from './reader.js';

/** Each input, as the object that has its `content`. */
const inputsOf = ({ requests, instances, content }: Fields): Fields[] => listOf(requests ?? instances ?? [{ content }]);

const messagesOf = (body: Fields): Message[] =>
  inputsOf(body).flatMap(({ content }) =>
    geminiFormat.messagesOf({ contents: typeof content === 'string' ? { parts: { text: content } } : content }),
  );

function promptOf(messages: readonly Message[], body: Fields): Fields {
  const before = inputsOf(body);
  const inputs = messages.map((message, index) => {
    const input = before[index] ?? before[0];
    if (body.instances) return { ...input, content: textOf(message.content) };
    return { ...input, content: listOf(geminiFormat.promptOf([message], { contents: input?.content }).contents)[0] };
  });
  if (body.requests) return { requests: inputs };
  return body.instances ? { instances: inputs } : { content: inputs[0]?.content };
}

/** A reply may have no count at all, and is then charged an estimate. */
function usageIn({ usageMetadata, predictions }: Fields): Billed {
  if (usageMetadata) return geminiUsage(fieldsOf(usageMetadata));
  const counts = listOf(predictions).map(({ embeddings }) => fieldsOf(fieldsOf(embeddings).statistics).token_count);
  return { inputTokens: counts.reduce((sum: number, count) => sum + countOf(count), 0), outputTokens: 0 };
}

export const geminiEmbeddings: Format = {
  operation: 'embeddings',
  provider: geminiFormat.provider,
  promptFields: ['content', 'requests', 'instances'],
  messagesOf,
  promptOf,
  describe: () => ({ tools: undefined, isJson: false }),
  // An input's task, title and size are in no message, and must tell requests apart in the cache and in recordings.
  plain: (body) => ({
    ...body,
    inputOptions: digest(canonical(inputsOf(body).map(({ content: _content, ...options }) => options))),
  }),
  own: ({ inputOptions: _options, ...body }) => body,
  readerFor: (context) => new ReceiptReader(context, usageIn),
};
