// The arbiter that reads the answers: a member of the user's, or a ready role.
import { ask } from '../ask/ask.js';
import type { NamedOutput } from '../errors/errors.js';
import { JUDGE_INSTRUCTIONS, judgeQuestion, NO_WINNER } from '../prompts/reviews.js';
import { callMember, isMember, type Member } from '../scope/member.js';
import { currentScope, type HeldBrief, inScope } from '../scope/scope.js';
import { toText } from '../values/text.js';
import type { Arbiter, Position, Ruling } from './arbitration.js';
import { memberInfo } from './members.js';
import { type ReadyRoleOptions, readyRole } from './ready-role.js';

const MAX_POINTS = 3;

function briefed<T>(brief: HeldBrief, fn: () => T): T {
  const scope = currentScope();
  return inScope({ ...scope, brief: { ...scope.brief, ...brief } }, fn);
}

/** The model sees each answer once, under a letter, so that neither a name nor a majority sways it. */
function modelJudge(options: ReadyRoleOptions): Arbiter {
  const choose = readyRole('judge', JUDGE_INSTRUCTIONS, options, async (labels: string[]) => {
    const { z } = await import('zod');
    const output = z.object({
      reason: z.string(),
      winner: z.enum([...labels, NO_WINNER]),
      unresolvedPoints: z.array(z.string()).max(MAX_POINTS).default([]),
    });
    return ask(judgeQuestion(labels), { output });
  });

  return async (positions) => {
    const labels = positions.map((_, index) => (index < 26 ? String.fromCharCode(65 + index) : `A${index + 1}`));
    const results = positions.map(({ output }, index) => ({ name: labels[index] as string, output }));
    const ruling = await briefed({ results, underReview: toText(results) }, () => choose(labels));
    const nameOf = (position: Position<unknown> | undefined): string | undefined => position?.supporters[0]?.name;
    const legend = positions.map((position, index) => `${labels[index]} is ${nameOf(position)}`).join(', ');
    return {
      ...ruling,
      winner: nameOf(positions[labels.indexOf(ruling.winner)]),
      reason: `${ruling.reason} (${legend})`,
    };
  };
}

/**
 * An arbiter that reads the answers. A `member` gets every `{ name, output }`, and gives the winner's name or a ruling.
 *
 * With no member, or with settings, a model judges. It sees each different answer once and with no names, so that
 * neither a name nor a majority sways it. It may abstain, and may leave up to 3 points unresolved.
 */
export function judge<Output = unknown>(
  member: Member<NamedOutput<Output>[], Ruling | string | undefined> | ReadyRoleOptions = {},
): Arbiter<Output> {
  if (!isMember(member) && member?.constructor === Object) return Object.assign(modelJudge(member), { by: 'model' });
  const own = member as Member<NamedOutput<Output>[], Ruling | string | undefined>;
  memberInfo(own, 'judge(): the member');
  const arbiter: Arbiter<Output> = async (positions) => {
    const answers = positions.flatMap(({ supporters }) => supporters);
    const ruling = await briefed({ underReview: toText(answers) }, () => callMember(own, answers));
    return typeof ruling === 'string' ? { winner: ruling.trim() } : (ruling ?? {});
  };
  return Object.assign(arbiter, { by: 'model' });
}
