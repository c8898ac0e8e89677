// The three layers that an output passes, cheapest first: its schema, code, an independent member.

import { ConfigError } from '../errors/errors.js';
import type { Contract, Checked as Read } from '../output/contract.js';
import { CALL_AS_TEXT, EMPTY_REPLY } from '../prompts/problems.js';
import { noComment } from '../prompts/reviews.js';
import { callMember, type Member } from '../scope/member.js';
import type { Scope } from '../scope/scope.js';
import type { ReviewLayer } from '../telemetry/names.js';
import { review, type Verdict } from '../telemetry/review.js';
import { attachmentsIn, toText } from '../values/text.js';
import type { ToolResult } from './call-tool.js';
import { apartFromRole } from './toolbox.js';

type Problems = readonly string[] | undefined;

export interface Checks<Output> {
  /**
   * Returns the problems that it finds, in words for the model: an empty list when there are none. Each is cut to 1,000
   * characters.
   */
  check?: (
    output: NoInfer<Output>,
    context: { readonly toolResults: readonly ToolResult[] },
  ) => Problems | PromiseLike<Problems>;
  /**
   * A member that sees the goal, the task and the output, and nothing of how it was made. It gives `{ passed, comment?
   * }`, and starts without the caller's instructions, tools and briefing.
   */
  verify?: Member<NoInfer<Output>, Verdict>;
}

export interface Candidate<Output> {
  readonly text: string;
  /** Whether the text is a tool call that the server has not parsed. */
  readonly isCall: boolean;
  readonly contract: Contract<Output> | undefined;
  readonly toolResults: readonly ToolResult[];
  /** What was asked for, for `verify`. */
  readonly task: () => unknown;
  readonly round: number;
}

/** With problems, `output` is what could be read, if anything. */
export type Checked<Output> =
  { output: Output; problems?: undefined } | { output?: Output; problems: readonly string[] };

function problemList(found: unknown): readonly string[] {
  if (found === undefined) return [];
  if (Array.isArray(found)) return found.map(toText);
  throw new ConfigError(
    'INVALID_CHECK',
    `check must return a list of problems, empty when there are none, but returned ${typeof found}.`,
  );
}

function asText<Output>({ text, isCall }: Candidate<Output>): Checked<Output> {
  if (isCall) return { problems: [CALL_AS_TEXT] };
  return text.trim() ? { output: text as Output } : { problems: [EMPTY_REPLY] };
}

const asData = <Output>(read: Read<Output>): Checked<Output> =>
  read.ok ? { output: read.value } : { problems: read.problems };

export async function runChecks<Output>(
  candidate: Candidate<Output>,
  { check, verify }: Checks<Output>,
  scope: Scope,
): Promise<Checked<Output>> {
  const { text, isCall, contract, toolResults, round } = candidate;
  const subject = scope.role?.name ?? 'ask';
  const judged = (
    layer: ReviewLayer,
    reviewer: string,
    output: unknown,
    inner: Scope,
    judge: () => unknown,
  ): Promise<Verdict> => review({ subject, reviewer, layer, round, output, scope: inner }, judge);
  const verdictOn = (problems: readonly string[]): Verdict => ({
    passed: problems.length === 0,
    comment: problems.join('\n'),
  });

  const read = contract && !isCall ? asData(await contract.read(text)) : asText(candidate);
  // A schema that passes at once is the usual case, and gets no span.
  if (read.problems || (round > 1 && !check && !verify)) {
    await judged('schema', 'schema', text, scope, () => verdictOn(read.problems ?? []));
  }
  if (read.problems) return read;
  const { output } = read;

  if (check) {
    let problems: readonly string[] = [];
    await judged('check', 'check', output, apartFromRole(scope, 'check'), async () => {
      problems = problemList(await check(output, { toolResults }));
      return verdictOn(problems);
    });
    if (problems.length > 0) return { output, problems };
  }

  if (verify) {
    const apart = apartFromRole(scope, `verify#${round}`);
    const task = candidate.task();
    const inner: Scope = {
      ...apart,
      purpose: 'coordination',
      brief: {
        task: toText(task),
        attachments: [...attachmentsIn(task).values()],
        underReview: toText(output),
        addressed: true,
      },
    };
    const reviewer = (typeof verify === 'function' ? verify.name : verify.constructor?.name) || 'verify';
    const verdict = await judged('verify', reviewer, output, inner, () => callMember(verify, output));
    if (!verdict.passed) return { output, problems: [verdict.comment || noComment()] };
  }
  return read;
}
