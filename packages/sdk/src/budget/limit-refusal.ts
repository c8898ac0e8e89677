// Reads a refusal of an output limit that a budget chose, and the caller did not.
import { ModelError } from '../errors/errors.js';

export interface LimitRefusal {
  /** Whether the server says that the model cannot write so much. It may also refuse for its rate limit or credit. */
  readonly aboveMaximum: boolean;
  /** The most that the model can write, where the server says. */
  readonly maxOutput: number | undefined;
}

const REFUSALS = ['BAD_REQUEST', 'CONTEXT_TOO_LONG', 'QUOTA_EXCEEDED'];
const NAMES_LIMIT = /max.?(completion.|output.?|new.)?tokens/;
const TOO_HIGH = /too (large|high|big)|at most|less than or equal|range|not be greater|maximum (allowed|value)|<=/;
const STATES_MAXIMUM =
  /(?:at most|less than or equal to|\[1,|\d >|context length is|max_model_len\D{1,20}) ?`?(\d{3,})\b(?!,\d)/;

/** Nothing for a failure that has nothing to do with the limit. */
export function refusedLimit(error: unknown, limit: number): LimitRefusal | undefined {
  if (!(error instanceof ModelError) || !REFUSALS.includes(error.code)) return undefined;
  const words = error.message.slice(error.summary.length).toLowerCase();
  const namesLimit = NAMES_LIMIT.test(words);
  if (!namesLimit && error.code !== 'CONTEXT_TOO_LONG') return undefined;
  // A 413 is about the size of one request, or about tokens a minute.
  const ofModel = error.code !== 'QUOTA_EXCEEDED' && error.status !== 413;
  const aboveMaximum = ofModel && (error.code === 'CONTEXT_TOO_LONG' || TOO_HIGH.test(words));
  const stated = Number(STATES_MAXIMUM.exec(words)?.[1]);
  return { aboveMaximum, maxOutput: aboveMaximum && stated < limit ? stated : undefined };
}
