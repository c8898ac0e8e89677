// What a model is told of a tool call that has no result to show. The second argument of `own` is in recordings.

import { SpancastError } from '../errors/errors.js';
import { messageOf } from '../errors/message.js';
import { data, own, type Worded } from '../model/wording.js';
import { toText } from '../values/text.js';

const NO_RESULT = own('Done.', 'Done.');

/** The tool has run, so the model must not be told that it failed. */
export const unprintable = (why: string): Worded => own(`Done, but the result cannot be shown: ${why}`, '(not shown)');

/** What the model is told of a result. */
export function toldOf(result: unknown): Worded {
  try {
    return result === undefined ? NO_RESULT : data(toText(result));
  } catch (error) {
    return unprintable(messageOf(error));
  }
}

export function toolFailed(error: unknown): Worded {
  const message = messageOf(error);
  return own(`Error: ${message}`, error instanceof SpancastError ? '(error)' : `Error: ${message}`);
}

export function refused(reason: string | undefined): Worded {
  const text = `A person refused this call, so it was not run. Do not ask for it again.${reason ? ` Reason: ${reason}` : ''}`;
  return own(text, `(refused)${reason ?? ''}`);
}

/** Stands for a part of a result that is no text, such as an image. */
export const leftOut = (...labels: readonly unknown[]): string => `[${labels.filter(Boolean).join(' ')}]`;

/** For a tool of an MCP server. The server's own words follow. */
export const remoteToolFailed = (name: string): string => `The tool "${name}" failed.`;
