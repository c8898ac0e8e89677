import { expectKnown, expectNumber, invalid } from '../../errors/expect.js';
import type { Feature } from '../../model/feature.js';
import { isMember, type Member } from '../../scope/member.js';
import { isFields } from '../../values/json.js';

/**
 * Keeps each request of an `ask` within a number of tokens.
 *
 * - The oldest turns are dropped whole, so a tool call stays with its result. A cut leaves the earlier turns at most
 *   two fifths of the limit, and until the next one every prompt starts the same, in any process, so that a provider's
 *   cache hits. The agent's span counts the turns in `spancast.context.dropped_turns`.
 * - The tool results of one turn may take half the limit. The longest are cut, with a note to the model. `check` and
 *   `messages` have them whole.
 * - The instructions, the tools and the latest turn are never cut. Where they alone are too long, `CONTEXT_TOO_LONG` is
 *   thrown and nothing is sent.
 *
 * A recording keeps the run's `context` in its `settings`, so a fixture and a fork cut the history as the run did.
 *
 * It cannot keep a `summarize` that is a member, so set such a `context` on the role, the topology or `configure()`.
 */
export interface ContextOptions {
  /**
   * The most input tokens of one request, from 500. Leave room for the reply in the model's window.
   *
   * OpenAI's models are counted with their own tokenizer. For others the count errs high, in English by about half,
   * unless `configure({ countTokens })` gives theirs. An image counts as 1,600 tokens. The attachments of the current
   * turn are always sent.
   */
  maxTokens: number;
  /**
   * Puts a summary in the place of the dropped turns. `true` has the asking role's model write it, in a fifth of the
   * limit. A member gets the turns as text, after any earlier summary, and gives the new one. One that is over two
   * fifths, or has no room in a request, is asked for again, shorter. Any other stays whole. If it must still be cut,
   * which is at its end and with a note to the model, or if the model's own limit on output cuts it off, the run is
   * `degraded` and the agent's span has `spancast.context.summary_cut`.
   *
   * It is a `decide summary` span, and spends from the budgets in force. It is made once, when a request first needs
   * it, and a team's members share it. The run's `messages` then begin with a `system` message that holds it. Store
   * that in its place with the rest, and later turns use it with no model call. A guard makes no summary, and uses the
   * stored one. A remote worker writes its own for each job, which is not in `messages`.
   */
  summarize?: boolean | Member<string, string>;
}

declare module '../../model/settings.js' {
  interface ModelSettings {
    /** Keeps a long conversation within a limit. Default: the history and the tool results are sent whole. */
    context?: ContextOptions;
  }
}

const MIN_TOKENS = 500;

function checkContext(context: ContextOptions, owner: string): void {
  if (!isFields(context)) throw invalid(owner, 'context', '{ maxTokens, summarize? }', context);
  expectKnown(`${owner}: context`, context, ['maxTokens', 'summarize']);
  if (context.maxTokens === undefined) throw invalid(owner, 'context.maxTokens', 'a number of tokens', undefined);
  expectNumber(owner, 'context.maxTokens', context.maxTokens, { min: MIN_TOKENS, whole: true });
  const { summarize = false } = context;
  if (typeof summarize !== 'boolean' && !isMember(summarize)) {
    throw invalid(owner, 'context.summarize', 'true, or a member that gives the summary of a text', summarize);
  }
}

export const contextLimits: Feature = { options: { setting: { context: checkContext } } };
