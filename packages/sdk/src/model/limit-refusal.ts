// Reads a refusal of a request's output limit.
import { detailOf, ModelError } from '../errors/errors.js';

export interface LimitRefusal {
  /** Whether the server says that the model cannot write so much. It may also refuse for its rate limit or credit. */
  readonly aboveMaximum: boolean;
  /** The most that the model can write, where the server says. */
  readonly maxOutput: number | undefined;
  /** What the prompt leaves of the context, where the server gives both exactly. */
  readonly fitting: number | undefined;
}

const REFUSALS = ['BAD_REQUEST', 'CONTEXT_TOO_LONG', 'QUOTA_EXCEEDED'];
const NAMES_LIMIT = /max.?(completion.|output.?|new.)?tokens/;
const TOO_HIGH = /too (large|high|big)|at most|less than or equal|range|not be greater|maximum (allowed|value)|<=/;
const STATES_MAXIMUM =
  /(?:at most|less than or equal to|\[1,|\d >|context length is|max_model_len\D{1,20}) ?`?(\d{3,})\b(?!,\d)/;
const CONTEXT = /(?:context length is|\+ \d+ >|must be <=) (\d+)/;
const INPUT = /(?<!at least |\d)(\d+)(?: in the messages| `?inputs?`? tokens| \+ \d+ >)/;
const TOTAL = /requested (?:about |a total of )?(\d+) tokens \(/;

const figure = (pattern: RegExp, words: string): number => Number(pattern.exec(words)?.[1]);

/** Nothing for a failure that has nothing to do with the limit. */
export function refusedLimit(error: unknown, limit: number): LimitRefusal | undefined {
  if (!(error instanceof ModelError) || !REFUSALS.includes(error.code)) return undefined;
  const words = detailOf(error).toLowerCase();
  const namesLimit = NAMES_LIMIT.test(words);
  if (!namesLimit && error.code !== 'CONTEXT_TOO_LONG') return undefined;
  // A 413 is about the size of one request, or about tokens a minute.
  const ofModel = error.code !== 'QUOTA_EXCEEDED' && error.status !== 413;
  const aboveMaximum = ofModel && (error.code === 'CONTEXT_TOO_LONG' || TOO_HIGH.test(words));
  // The total also has the tools, which the count of the messages may leave out.
  const room = figure(CONTEXT, words) - (figure(TOTAL, words) - limit || figure(INPUT, words));
  if (room <= 0) return undefined;
  const stated = figure(STATES_MAXIMUM, words);
  const maxOutput = aboveMaximum && stated <= limit ? stated : undefined;
  return { aboveMaximum, maxOutput, fitting: aboveMaximum && room < limit ? room : undefined };
}
