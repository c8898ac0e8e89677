import { crc32 } from 'node:zlib';
import type { RoleState } from '../scope/scope.js';
import { remembered } from '../values/bounded-map.js';
import { ATTR } from './names.js';
import type { OpenSpan } from './span.js';

declare module '../scope/scope.js' {
  interface RoleState {
    /** The role's `version` option. */
    readonly version?: string | undefined;
  }
}

/** A checkout with Windows line endings has the same prompt. */
const hashOf = remembered((text) => crc32(text.replaceAll('\r\n', '\n')).toString(16).padStart(8, '0'));

type Versioned = Pick<RoleState, 'version' | 'instructions' | 'ready'>;

/** Puts the prompt's version on `span`: the one that was given, else a hash of the instructions once they are known. */
export function notePromptVersion(span: OpenSpan, { version, instructions, ready }: Versioned): void {
  if (!span.isRecording) return;
  if (version !== undefined) span.set({ [ATTR.promptVersion]: version });
  else if (ready) ready.then((role) => notePromptVersion(span, role)).catch(() => {});
  else if (instructions) span.set({ [ATTR.promptVersion]: hashOf(instructions) });
}
