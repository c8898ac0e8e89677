// A client with tracing of its own has a span open around the call, on which it would report the tokens again.
import { type Attributes, trace } from '@opentelemetry/api';
import { ATTR } from '../../telemetry/names.js';
import { fieldsOf } from '../../values/json.js';

const USAGE = /^(gen_ai\.usage|ai\.usage|llm\.token_count)\./;

/** Keeps usage off the active span, if that is another library's span of this model call. */
export function silenceClientSpan(): void {
  const span = trace.getActiveSpan();
  const attributes = fieldsOf(fieldsOf(span).attributes);
  if (!span || !(ATTR.requestModel in attributes) || ATTR.kind in attributes) return;
  const [setOne, setAll] = [span.setAttribute.bind(span), span.setAttributes.bind(span)];
  span.setAttribute = (key, value) => (USAGE.test(key) ? span : setOne(key, value));
  span.setAttributes = (all: Attributes) =>
    setAll(Object.fromEntries(Object.entries(all).filter(([key]) => !USAGE.test(key))));
}
