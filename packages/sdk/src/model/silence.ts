// The limit on silence for a model that takes a signal. An HTTP exchange has its own, which changes as the reply goes on.
import { LinkedController } from '../scope/signals.js';

/** As long as the `openai` client waits. */
const DEFAULT_IDLE_MS = 600_000;

interface Silence {
  /** Aborts with the caller's signal, or once nothing has been `heard` for `limitMs`. */
  readonly controller: AbortController;
  readonly limitMs: number;
  heard(): void;
  end(): void;
}

export function limitSilence(signal: AbortSignal | undefined, limitMs = DEFAULT_IDLE_MS): Silence {
  const controller = new LinkedController([signal]);
  const timer = setTimeout(() => controller.abort(), limitMs);
  const end = (): void => {
    clearTimeout(timer);
    controller.unlink();
  };
  return { controller, limitMs, heard: () => void timer.refresh(), end };
}
