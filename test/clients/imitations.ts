// Imitations of providers, from their documentation and from bug reports. Each refuses what the real one refuses,
// and ignores what it ignores. They are reached through the client's `fetch`, so no request leaves the process.
import { AzureOpenAI, OpenAI } from 'openai';
import { filled, strictFault } from '../output/strict-schema.js';
import { SCRIPT } from './scenarios.js';
import { inPieces, KEY, refusal, sseText } from './support.js';

const THOUGHT = 'I wonder about {"age": 1}.';
const SIGNATURE = { google: { thought_signature: 'c2ln' } };
const turnsOf = (body) => body.messages.filter(({ role }) => role === 'assistant');
const promptOf = (body) => body.messages.map(({ content }) => content ?? '').join('\n');
const unsupported = (param, message) =>
  refusal(400, { message, type: 'invalid_request_error', param, code: 'unsupported_parameter' });

function openAiRules(body) {
  if ('max_tokens' in body) {
    return unsupported(
      'max_tokens',
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    );
  }
  const schemas = [body.response_format?.json_schema, ...(body.tools ?? []).map((tool) => tool.function)];
  const fault = schemas.map((one) => one?.strict && strictFault(one.schema ?? one.parameters)).find(Boolean);
  return fault && refusal(400, `Invalid schema: ${fault}`);
}

function reasoningRules(body) {
  if ('temperature' in body) {
    return unsupported(
      'temperature',
      "Unsupported value: 'temperature' does not support 0.2 with this model. Only the default (1) value is supported.",
    );
  }
  if (body.tools && !body.viaResponses) {
    return refusal(
      400,
      'Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. Please use /v1/responses instead.',
    );
  }
  return openAiRules(body);
}

const OPENAI = { limit: 'max_completion_tokens', showsSchema: true, enforces: true, refuses: openAiRules };
/** A grammar that is enforced from the first token leaves no way to call a tool. */
const LOCAL = { enforces: true, grammarStopsTools: true };

const DEEPSEEK = {
  reasoning: { reasoning_content: THOUGHT },
  preamble: '\n\n',
  refuses(body) {
    const type = body.response_format?.type;
    if (type === 'json_schema') return refusal(400, 'This response_format type is unavailable now');
    if (type && !/json/i.test(promptOf(body))) return refusal(400, "Prompt must contain the word 'json'.");
    const forgot = body.tools && turnsOf(body).some((turn) => turn.reasoning_content !== THOUGHT);
    return forgot && refusal(400, 'The `reasoning_content` in the thinking mode must be passed back to the API.');
  },
};

const geminiError = (message) =>
  Response.json([{ error: { code: 400, message, status: 'INVALID_ARGUMENT' } }], { status: 400 });

const GEMINI = {
  limit: 'either',
  showsSchema: true,
  enforces: true,
  callExtra: { extra_content: SIGNATURE },
  noIndex: true,
  callsEndIn: 'stop',
  refuses(body) {
    if (body.tools && body.response_format)
      return geminiError("Function calling with a response mime type: 'application/json' is unsupported");
    const unsigned = turnsOf(body).some(
      (turn) => turn.tool_calls?.[0].extra_content?.google.thought_signature !== 'c2ln',
    );
    return unsigned && geminiError('Function call is missing a thought_signature in functionCall parts.');
  },
};

const DETAILS = [{ type: 'reasoning.text', text: THOUGHT, index: 0 }];

/** `learns` lists what Spancast has to find out from refusals. All else must be right at the first request. */
export const IMITATIONS = {
  OpenAI: { ...OPENAI, baseURL: 'https://api.openai.com/v1', model: 'gpt-4.1', provider: 'openai' },
  'OpenAI, a reasoning model': {
    ...OPENAI,
    baseURL: 'https://api.openai.com/v1',
    model: 'gpt-6-astra',
    provider: 'openai',
    reasons: true,
    refuses: reasoningRules,
    learns: ['no_temperature'],
  },
  'OpenAI, Responses API': {
    ...OPENAI,
    baseURL: 'https://api.openai.com/v1',
    model: 'gpt-4.1-mini',
    provider: 'openai',
    api: 'responses',
    learns: ['no_include'],
  },
  Azure: {
    ...OPENAI,
    azure: 'https://shop.openai.azure.com',
    model: 'my-deployment',
    provider: 'azure.ai.openai',
    firstChunk: { id: '', choices: [], prompt_filter_results: [] },
  },
  DeepSeek: { ...DEEPSEEK, baseURL: 'https://api.deepseek.com', model: 'deepseek-flash', provider: 'deepseek' },
  Ollama: {
    ...LOCAL,
    baseURL: 'http://localhost:11434/v1',
    model: 'qwen3',
    provider: 'ollama',
    reasoning: { reasoning: THOUGHT },
  },
  vLLM: { ...LOCAL, baseURL: 'http://localhost:8000/v1', model: 'qwen3', limit: 'either', thinksAloud: true },
  'llama.cpp': {
    ...LOCAL,
    baseURL: 'http://localhost:8080/v1',
    model: 'local',
    reasoning: { reasoning_content: THOUGHT },
  },
  OpenRouter: {
    baseURL: 'https://openrouter.ai/api/v1',
    model: 'some/model',
    provider: 'openrouter',
    limit: 'either',
    preamble: ': OPENROUTER PROCESSING\n\n',
    reasoning: { reasoning: THOUGHT, reasoning_details: DETAILS },
    refuses: (body) =>
      turnsOf(body).some((turn) => JSON.stringify(turn.reasoning_details) !== JSON.stringify(DETAILS)) &&
      Response.json({ error: { code: 400, message: 'Provider returned error' } }),
  },
  Gemini: {
    ...GEMINI,
    baseURL: 'https://generativelanguage.googleapis.com/v1beta/openai/',
    model: 'gemini-flash',
    provider: 'gcp.gemini',
  },
  Anthropic: { baseURL: 'https://api.anthropic.com/v1/', model: 'claude', provider: 'anthropic', limit: 'either' },
  'a gateway to an OpenAI reasoning model': {
    ...OPENAI,
    baseURL: 'http://localhost:4000/v1',
    model: 'smart',
    reasons: true,
    refuses: reasoningRules,
    learns: ['no_temperature', 'max_completion_tokens', 'responses_api'],
  },
  'a gateway to DeepSeek': {
    ...DEEPSEEK,
    baseURL: 'http://localhost:4000/v1',
    model: 'cheap',
    learns: ['format_json_object'],
  },
  'an old server that refuses unknown fields': {
    baseURL: 'http://localhost:5000/v1',
    model: 'old',
    usageUnasked: true,
    reasoning: { reasoning: THOUGHT },
    learns: ['no_stream_options', 'format_json_object', 'format_prompt', 'plain_turns'],
    refuses(body) {
      const field = ['stream_options', 'response_format'].find((name) => name in body);
      const loc = field
        ? ['body', field]
        : turnsOf(body).some((turn) => 'reasoning' in turn) && ['body', 'messages', 2, 'reasoning'];
      return loc && Response.json({ detail: [{ loc, msg: 'Extra inputs are not permitted' }] }, { status: 422 });
    },
  },
};

/** What the model behind the imitation writes. It gives JSON only if it was shown the schema. */
function generate(spec, body) {
  const prompt = Object.keys(SCRIPT).find((known) => promptOf(body).includes(known));
  const format = spec.enforces ? body.response_format?.json_schema : undefined;
  const mayCall = body.tools && !(format && spec.grammarStopsTools);
  if (mayCall && body.messages.at(-1).role !== 'tool') {
    const { name, parameters, strict } = body.tools[0].function;
    const args = { city: prompt.match(/in (\w+)/)[1] };
    return { call: { name, arguments: JSON.stringify(strict ? filled(args, parameters) : args) } };
  }
  const answer = SCRIPT[prompt];
  if (typeof answer === 'string') {
    const { limit = 'max_tokens' } = spec;
    const cap = limit === 'either' ? (body.max_tokens ?? body.max_completion_tokens) : body[limit];
    const words = answer.split(' ');
    return {
      text: (spec.thinksAloud ? `<think>${THOUGHT}</think>\n\n` : '') + words.slice(0, cap).join(' '),
      cut: cap < words.length,
    };
  }
  const shown = (format && spec.showsSchema) || promptOf(body).includes(`"${Object.keys(answer)[0]}"`);
  if (!shown) return { text: 'I was not told the fields.' };
  if (format) return { text: JSON.stringify(format.strict ? filled(answer, format.schema) : answer) };
  return { text: `Here it is:\n\`\`\`json\n${JSON.stringify(answer, null, 2)}\n\`\`\`` };
}

const piecesOf = (text) => text.match(/[\s\S]{1,5}/g) ?? [];

function chatReply(spec, body) {
  const { text, call, cut } = generate(spec, body);
  const finish_reason = call ? (spec.callsEndIn ?? 'tool_calls') : cut ? 'length' : 'stop';
  const whole = call && { id: 'call_1', type: 'function', function: call, ...spec.callExtra };
  const usage = { prompt_tokens: 20, completion_tokens: 5, total_tokens: 25 };
  if (!body.stream) {
    const message = {
      role: 'assistant',
      content: text ?? null,
      ...spec.reasoning,
      ...(call && { tool_calls: [whole] }),
    };
    return new Response(
      (spec.preamble ?? '') + JSON.stringify({ choices: [{ index: 0, message, finish_reason }], usage }),
    );
  }
  const thinking = Object.entries(spec.reasoning ?? {}).flatMap(([key, value]) =>
    piecesOf(THOUGHT).map((piece) => ({ [key]: Array.isArray(value) ? [{ ...value[0], text: piece }] : piece })),
  );
  const calling = !call
    ? []
    : spec.noIndex
      ? [whole]
      : [
          { index: 0, ...whole, function: { name: call.name, arguments: '' } },
          ...piecesOf(call.arguments).map((piece) => ({ index: 0, function: { arguments: piece } })),
        ];
  const deltas = [
    { role: 'assistant' },
    ...thinking,
    ...piecesOf(text ?? '').map((content) => ({ content })),
    ...calling.map((one) => ({ tool_calls: [one] })),
  ];
  const events = [
    ...(spec.firstChunk ? [spec.firstChunk] : []),
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta }], usage: null })),
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    ...(body.stream_options?.include_usage || spec.usageUnasked ? [{ choices: [], usage }] : []),
  ];
  return inPieces([spec.preamble ?? '', sseText([...events, '[DONE]'])]);
}

const RESPONSES_FIELDS = [
  'model',
  'input',
  'store',
  'include',
  'tools',
  'text',
  'temperature',
  'max_output_tokens',
  'stream',
];

function responsesRules(spec, body) {
  const unknown = Object.keys(body).find((key) => !RESPONSES_FIELDS.includes(key));
  if (unknown) return refusal(400, `Unknown parameter: '${unknown}'.`);
  if (body.tools?.some((tool) => !tool.name)) return refusal(400, "Missing required parameter: 'tools[0].name'.");
  if (body.include && !spec.reasons) return refusal(400, 'Encrypted content is not supported with this model.');
  const at = body.input.findIndex(({ type }) => type === 'function_call');
  if (at < 0) return undefined;
  if (body.input[at + 1]?.call_id !== body.input[at].call_id)
    return refusal(400, 'No tool output found for function call.');
  const lost = spec.reasons && !body.input[at - 1].encrypted_content;
  return (
    lost && refusal(400, "Item 'fc_1' of type 'function_call' was provided without its required 'reasoning' item.")
  );
}

const asChat = ({ input, tools, text, max_output_tokens, ...rest }) => ({
  ...rest,
  viaResponses: true,
  messages: input.flatMap((item) => (item.type === 'function_call_output' ? { role: 'tool' } : item.type ? [] : item)),
  tools: tools?.map((one) => ({ function: { strict: true, ...one } })),
  response_format: text && { json_schema: text.format },
  max_completion_tokens: max_output_tokens,
});

function responsesReply(spec, body) {
  const { text, call, cut } = generate(spec, asChat(body));
  const output = [
    ...(spec.reasons
      ? [{ type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: body.include ? 'gAAA' : null }]
      : []),
    call
      ? { type: 'function_call', id: 'fc_1', call_id: 'call_1', ...call }
      : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] },
  ];
  const status = cut ? 'incomplete' : 'completed';
  const response = {
    id: 'resp_1',
    status,
    error: null,
    incomplete_details: cut ? { reason: 'max_output_tokens' } : null,
    output,
    usage: { input_tokens: 20, output_tokens: 5 },
  };
  if (!body.stream) return Response.json(response);
  const events = [
    { type: 'response.created', response: { status: 'in_progress' } },
    ...piecesOf(text ?? call.arguments).map((delta) => ({
      type: `response.${call ? 'function_call_arguments' : 'output_text'}.delta`,
      delta,
    })),
    ...output.map((item) => ({ type: 'response.output_item.done', item })),
    { type: `response.${status}`, response },
  ];
  return inPieces(events.map((event) => `event: ${event.type}\n${sseText([event])}`));
}

export function imitate(spec) {
  const fetch = async (url, init) => {
    const body = JSON.parse(init.body);
    const { pathname } = new URL(url);
    const authorised = spec.azure
      ? init.headers.get('api-key') === KEY
      : init.headers.get('authorization') === `Bearer ${KEY}`;
    if (!authorised) return refusal(401, 'No key.');
    if (pathname.endsWith('/responses'))
      return responsesRules(spec, body) || spec.refuses(asChat(body)) || responsesReply(spec, body);
    if (!pathname.endsWith(spec.azure ? `/deployments/${spec.model}/chat/completions` : '/chat/completions'))
      return refusal(404, 'No such path.');
    if (body.stream_options && !body.stream)
      return refusal(400, "'stream_options' is only allowed when 'stream' is enabled.");
    return spec.refuses?.(body) || chatReply(spec, body);
  };
  const client = spec.azure
    ? new AzureOpenAI({ endpoint: spec.azure, apiVersion: '2024-10-21', apiKey: KEY, fetch })
    : new OpenAI({ baseURL: spec.baseURL, apiKey: KEY, fetch });
  return { client, model: spec.model, api: spec.api };
}
