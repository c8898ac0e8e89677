// Audio and hosted web searches, which have prices of their own: what a request may use, and what a reply did.
import type { Billed, Extras } from '../policy/prices.js';
import type { ModelCall } from './call.js';
import { type Fields, listOf } from './wires/reader.js';

/** Reserved for a request that sets no `max_tool_calls`. */
const SEARCHES = 10;

export function extrasOf({ request, settings: { params = {} } }: ModelCall): Extras {
  const hasAudio = ({ content, audio }: Fields): boolean =>
    Boolean(audio) || listOf(content).some(({ type }) => type === 'input_audio');
  const searches = listOf(params.tools).some(({ type }) => String(type).startsWith('web_search'));
  return {
    hears: listOf(request.messages).some(hasAudio),
    speaks: Array.isArray(params.modalities) && params.modalities.includes('audio'),
    searches: searches ? Number(params.max_tool_calls) || SEARCHES : 0,
  };
}

/** Counts that nobody reported, taken to hold all the extras that the request may have used. */
export function withAllExtras(call: ModelCall, counts: Billed): Billed {
  const { hears, speaks, searches } = extrasOf(call);
  const audioInputTokens = hears ? counts.inputTokens : 0;
  return { ...counts, audioInputTokens, audioOutputTokens: speaks ? counts.outputTokens : 0, searches };
}
