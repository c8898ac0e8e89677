// What a member is told of the inputs around it: nothing that the user's code has kept from its model.

import { serverOf } from '../model/chain.js';
import { modelOf, settingsIn } from '../model/options.js';
import { worded } from '../model/wording.js';
import { inferredGoal, wasSent } from '../scope/inputs.js';
import { withRewritten } from '../scope/masks.js';
import { type Brief, type Briefing, currentScope, type Scope } from '../scope/scope.js';
import { incomplete, stepOf } from './reviews.js';

/** `scope` with the inferred goal and the input under review written out, as far as `mayShow` allows. */
export function revealed(given: Scope, mayShow: (text: string) => boolean): Scope {
  // A guard may have had its say since this scope was made.
  const scope = withRewritten(given);
  const inferred = scope.goal === undefined ? inferredGoal(scope.inputs)?.text() : undefined;
  const goal = inferred && mayShow(inferred) ? inferred : scope.goal;
  if (scope.brief?.input === undefined) return goal === scope.goal ? scope : { ...scope, goal };
  const { input, ...brief } = scope.brief;
  if (input !== goal && !mayShow(input)) return { ...scope, goal, brief };
  const task = brief.task === undefined ? input : input === goal ? brief.task : stepOf(brief.task, input);
  return { ...scope, goal, brief: { ...brief, task } };
}

/** `revealed` for a prompt, which also leaves out a ready reviewer's comment that quotes what may not be shown. */
export function revealedToModel(scope: Scope, mayShow: (text: string) => boolean): Scope {
  const shown = revealed(scope, mayShow);
  const { quotes } = worded(shown.brief?.feedback ?? '');
  const isKept =
    scope.inputs.some(({ text }) => quotes !== undefined && text() === quotes) && !mayShow(quotes as string);
  return isKept ? { ...shown, brief: { ...shown.brief, feedback: incomplete() } } : shown;
}

/** A role may see what its server has. Plain code has no server, and a reviewer of that kind is told its task. */
function mayRead(scope: Scope, text: string): boolean {
  const { inputs, role, brief } = scope;
  const goal = inferredGoal(inputs);
  if (goal?.held && goal.text() === text) return true;
  if (role?.instructions === undefined) return text === brief?.input || Boolean(goal?.sentTo.length);
  const settings = settingsIn(scope);
  // Which server it is does not depend on the model's name, and a role that never asks need have none.
  return wasSent(inputs, text, serverOf(modelOf({ model: 'any', ...settings }), settings));
}

/**
 * The briefing of the calling member, for code that does not use `ask`. It has an inferred goal only where the member's
 * input holds it, or an earlier step has sent it to a model. The signal that aborts the member's work is
 * `currentRun()?.signal`.
 */
export function briefing(): Briefing {
  const scope = currentScope();
  const { goal, history, brief } = revealed(scope, (text) => mayRead(scope, text));
  const { underReview: _text, addressed: _flag, attachments: _parts, ...fields } = brief ?? {};
  const own: Brief = Object.fromEntries(Object.entries(fields));
  return { ...(goal ? { goal } : {}), ...(history ? { history } : {}), ...own };
}
