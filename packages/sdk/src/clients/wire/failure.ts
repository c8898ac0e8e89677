// What Spancast's own clients and readers know of a failure, beyond what any error tells.

import type { ModelError } from '../../errors/errors.js';
import { type Code, causesOf, examine, type Finding, failureOf } from '../../model/failure.js';
import { readReport, wordsOf } from '../../model/report.js';
import { addressOf } from '../../values/address.js';
import { fieldsOf, parseJson } from '../../values/json.js';
import { notesOn } from './notes.js';
import type { WireCall } from './wire-call.js';

/** Such text may be a model's paid reply, however it goes on. A web page is none. */
const isJsonText = (body: unknown): boolean => typeof body === 'string' && /^\s*[{[]/.test(body);

/** What a reader throws: a failure that came with HTTP 200. With no code, the server's words decide. */
export class ReplyFault extends Error {
  constructor(
    readonly kind: Code | undefined,
    readonly body?: unknown,
  ) {
    super(kind ?? 'The server reported an error.');
  }

  static reported(body: unknown): ReplyFault {
    return new ReplyFault(undefined, body);
  }

  static unreadable(body: unknown): ReplyFault {
    return new ReplyFault('INVALID_REPLY', body);
  }

  static cut(): ReplyFault {
    return new ReplyFault('REPLY_CUT');
  }

  /** For a whole body that could not be read. */
  static ofBody(text: string): ReplyFault {
    return isJsonText(text) && parseJson(text) === undefined ? ReplyFault.cut() : ReplyFault.unreadable(text);
  }
}

function findingOf(error: unknown): Finding {
  if (error instanceof ReplyFault) {
    if (!error.kind) return { ...readReport(error.body), free: true };
    return {
      code: error.kind,
      words: error.body ? wordsOf(error.body).trim() : '',
      free: error.kind === 'INVALID_REPLY' && !isJsonText(error.body),
    };
  }
  const { unsent, body: whole } = notesOn(error);
  if (unsent) return { code: unsent, words: causesOf(error), free: true };
  const { status, headers, error: report } = fieldsOf(error);
  const body = whole ?? report;
  // It came inside a reply.
  if (report && typeof status !== 'number') return { ...readReport(body, undefined, headers as Headers), free: true };
  // The client names a failed connection as such. Any other error came while the reply was read.
  const free = 'status' in fieldsOf(error);
  return examine(error, body) ?? { code: free ? 'CONNECTION_FAILED' : 'REPLY_CUT', words: causesOf(error), free };
}

/** Classifies what a client or a reader threw, and marks `progress` as not billable if the server did no work. */
export function toModelError(error: unknown, call: Pick<WireCall, 'settings' | 'progress' | 'secrets'>): ModelError {
  const { settings, progress, secrets = [] } = call;
  const { address, port } = addressOf(settings.server.baseURL) ?? {};
  const keys = [...settings.server.keys(), ...secrets];
  const site = { who: `The server at ${address}:${port}`, model: settings.model, keys, progress };
  return failureOf(findingOf(error), error instanceof ReplyFault ? undefined : error, site);
}
