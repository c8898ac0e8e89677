// What Gemini's finish reasons mean, on whichever wire they come.
import type { FinishReason, ModelRequest } from '../../model/model.js';

const FILTERED = /SAFETY|RECITATION|PROHIBITED|BLOCKLIST|SPII/i;
/** Those of `FinishReason` in @google/genai 2.32 that are neither an end, a limit nor a filter. */
const BROKEN_OFF = /\b(OTHER|LANGUAGE|MALFORMED_\w+|UNEXPECTED_TOOL_CALL|TOO_MANY_TOOL_CALLS|NO_IMAGE|IMAGE_OTHER)$/i;

export function finishOf(reason: string): FinishReason {
  if (reason === 'MAX_TOKENS') return 'length';
  return FILTERED.test(reason) ? 'content_filter' : 'stop';
}

/**
 * Whether the model gave up, so that its text is no answer. On Gemini's own wire, which `isNative` says, so does a reason
 * that is newer than this list. An instrumented client's caller gets the reason itself, live and in a replay.
 */
export function hasBrokenOff(reason: string, { params }: ModelRequest, isNative: boolean): boolean {
  if (params?.direct) return false;
  return isNative ? reason !== '' && reason !== 'STOP' && finishOf(reason) === 'stop' : BROKEN_OFF.test(reason);
}
