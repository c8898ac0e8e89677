import type { RoleState } from '../scope/scope.js';
import { digest } from '../values/json.js';
import { ATTR } from './names.js';
import type { OpenSpan } from './span.js';

const HASH_LENGTH = 8;

declare module '../scope/scope.js' {
  interface RoleState {
    /** The role's `version` option. */
    readonly version?: string | undefined;
  }
}

type Versioned = Pick<RoleState, 'version' | 'instructions' | 'ready'>;

/** Puts the prompt's version on `span`: the one that was given, else a hash of the instructions once they are known. */
export function notePromptVersion(span: OpenSpan, { version, instructions, ready }: Versioned): void {
  if (!span.isRecording) return;
  if (version !== undefined) span.set({ [ATTR.promptVersion]: version });
  else if (ready) ready.then((role) => notePromptVersion(span, role)).catch(() => {});
  // A checkout with Windows line endings has the same prompt.
  else if (instructions)
    span.set({ [ATTR.promptVersion]: digest(instructions.replaceAll('\r\n', '\n')).slice(0, HASH_LENGTH) });
}
