// What is left of a span where content may not go.

import { ATTR, EVENT, failureLabel, hasOwnWords, isContent, remembered } from '../../../sdk/src/internal.js';
import type { TraceSpan } from './model.js';

type Values<Value> = Readonly<Record<string, Value>>;

/** Where others put messages, prompts, replies and tool data. Each name also stands for the names below it. */
const OTHERS_CONTENT = [
  /^(?:exception|error)\.(?:message|msg|stack|stacktrace)$|^otel\.status_description$/,
  /^gen_ai\.(?:prompt(?!\.name$)|completion|content|retrieval\.(?:query|documents))(?:\.|$)/,
  // The AI SDK.
  /^ai\.(?:prompt|result|values?|embeddings?|documents|toolCall\.(?:args|input|result|output))(?:\.|$)/,
  /^ai\.response\.(?:text|object|reasoning|toolCalls|files|providerMetadata)$/,
  // OpenInference, OpenLLMetry, Langfuse and MLflow.
  /^(?:input|output)\.value$|^(?:retrieval\.documents|embedding\.embeddings|reranker)\./,
  /^llm\.(?:(?:in|out)put_messages|prompts|choices|prompt_template|function_call|invocation_parameters)(?:\.|$)/,
  /^traceloop\.entity\.(?:in|out)put$|^langfuse\.\w+\.(?:input|output|status_message)$|^mlflow\.span(?:In|Out)puts$/,
];

/** Names that are known to hold no content: Spancast's own, and the conventions' labels and figures. */
const SAFE_NAMES: ReadonlySet<string> = new Set([
  ...Object.values(ATTR),
  ...['exception.type', 'gen_ai.system', 'gen_ai.agent.id', 'http.request.method', 'http.method', 'http.route'],
  ...['http.status_code', 'url.scheme', 'rpc.system', 'rpc.service', 'rpc.method', 'db.system', 'db.system.name'],
  ...['db.operation.name', 'service.name', 'service.namespace', 'service.version', 'service.instance.id'],
  ...['deployment.environment', 'deployment.environment.name'],
  ...['openinference.span.kind', 'agent.name', 'tool.name', 'llm.model_name', 'llm.provider', 'llm.system'],
  ...['ai.operationId', 'ai.telemetry.functionId', 'ai.toolCall.name', 'ai.model.id', 'ai.model.provider'],
  ...['name', 'language', 'version'].map((name) => `telemetry.sdk.${name}`),
]);
const SAFE_FIGURES = /^(?:gen_ai\.(?:usage|request)|ai\.usage|llm\.token_count)\./;
/** Another event's name may be a line of a log. */
const SAFE_EVENTS: ReadonlySet<string> = new Set([...Object.values(EVENT), 'exception']);

const holdsContent: (key: string) => boolean = remembered(
  (key) => isContent(key) || OTHERS_CONTENT.some((name) => name.test(key)),
);

function pick<Value>(attributes: Values<Value>, keeps: (key: string, value: Value) => boolean): Record<string, Value> {
  return Object.fromEntries(Object.entries(attributes).filter(([key, value]) => keeps(key, value)));
}

/** Without what is known to be content. An application's own attributes stay. */
export const stripContent = <Value>(attributes: Values<Value>): Record<string, Value> =>
  pick(attributes, (key) => !holdsContent(key));

/** Only what is known not to be content. */
export const safeAttributes = <Value>(attributes: Values<Value>): Record<string, Value> =>
  pick(attributes, (key, value) => SAFE_NAMES.has(key) || (typeof value === 'number' && SAFE_FIGURES.test(key)));

/** A message that Spancast did not write gives way to the error's type and code. */
export function safeStatus<Code>(
  status: { code: Code; message?: string },
  attributes: Values<unknown>,
): { code: Code; message?: string } {
  if (!status.message || hasOwnWords(attributes)) return status;
  const message = failureLabel(attributes);
  return message === undefined ? { code: status.code } : { code: status.code, message };
}

/** For a span that was read back, which any SDK may have made. */
export function safeSpan(span: TraceSpan): TraceSpan {
  const events = span.events.filter(({ name }) => SAFE_EVENTS.has(name));
  return {
    ...span,
    attributes: safeAttributes(span.attributes),
    events: events.map((event) => ({ ...event, attributes: safeAttributes(event.attributes) })),
    links: span.links.map((link) => ({ ...link, attributes: safeAttributes(link.attributes) })),
    status: safeStatus(span.status, span.attributes),
    resource: safeAttributes(span.resource),
  };
}
