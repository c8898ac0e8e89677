// What is known of an application's own tool loop: the tools that it has offered, and where it waits for a person.

import type { ModelCall } from '../model/call.js';
import { toolsIn } from '../model/own-tools.js';
import type { Approvable } from '../model/tool.js';
import type { Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { mayHaveEffect } from '../scope/trial.js';
import { entryOf } from '../values/collections.js';
import { untilApproved } from './approval.js';
import { ApprovalRequiredError } from './errors.js';
import type { Journal } from './journal.js';
import { parentOf } from './paths.js';
import { recorderOf } from './recorder.js';

interface Loops {
  readonly offered: Set<string>;
  /** By the path of the loop. */
  readonly stopped: Map<string, Error>;
}

const noLoops = (): Loops => ({ offered: new Set(), stopped: new Map() });
const inRuns = shared('own loops', () => new WeakMap<Journal, Loops>());
const outsideRuns = shared('own loops outside runs', noLoops);

const loopsOf = ({ run }: Scope): Loops => (run?.journal ? entryOf(inRuns, run.journal, noLoops) : outsideRuns);

/** As an instrumented client's request goes out, since it may run a tool before the reply is whole. */
export function beforeOwnRequest(call: ModelCall): void {
  const { offered, stopped } = loopsOf(call.scope);
  // A loop tells its model of a tool's error and goes on, but a wait for a person is no failure.
  const stop = stopped.get(call.scope.path);
  if (stop) throw stop;
  for (const { name } of toolsIn(call.params)) offered.add(name);
}

/** Whether an instrumented client has offered a model a tool of this name: in this run or, outside one, in the process. */
export const wasOffered = (scope: Scope, name: string): boolean => loopsOf(scope).offered.has(name);

/** A loop may offer a tool under any name. Outside a run, only the name tells its call from the rest of the process. */
function mayBeModels(scope: Scope, name: string): boolean {
  const { offered } = loopsOf(scope);
  return scope.run ? offered.size > 0 || scope.run.hasAskedUnseen === true : offered.has(name);
}

/** For the program's own call of a tool, which is plain code where no model can be behind it. */
export function ownApproval(tool: Approvable, args: unknown, scope: Scope): Promise<void> | undefined {
  const isLeftOut = !tool.readOnly && !mayHaveEffect(scope, tool.name);
  // A fork keeps to a recorded refusal.
  if (!mayBeModels(scope, tool.name) || (isLeftOut && !recorderOf(scope)?.player?.fork)) return undefined;
  return untilApproved(tool, args, scope)?.catch((error) => {
    if (error instanceof ApprovalRequiredError) loopsOf(scope).stopped.set(parentOf(scope.path), error);
    throw error;
  });
}
