// Audio and hosted web searches, which have prices of their own: what a request may use, and what a reply did.

import type { ModelCall } from '../model/call.js';
import type { Billed } from '../scope/usage.js';
import { type Fields, listOf } from '../values/json.js';
import type { Extras } from './prices.js';

/** Reserved for a request that sets no `max_tool_calls`. */
const SEARCHES = 10;

export function extrasOf({ messages, params = {} }: ModelCall): Extras {
  const hasAudio = ({ content, audio }: Fields): boolean =>
    Boolean(audio) || listOf(content).some(({ type }) => type === 'input_audio');
  const searches = listOf(params.tools).some(({ type }) => String(type).startsWith('web_search'));
  return {
    hears: listOf(messages).some(hasAudio),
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
