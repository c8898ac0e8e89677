// The OTEL_* variables. A wrong value is reported and ignored: it must not stop the application.
import { readFileSync } from 'node:fs';
import { env, MAX_DELAY_MS, reportFault } from '../../sdk/src/internal.js';

export function ignoreEnv(name: string, wanted: string): undefined {
  reportFault(new Error(`It must be ${wanted}, and was ignored.`), name);
}

export function envNumber(name: string, min = 1, max = MAX_DELAY_MS): number | undefined {
  if (env(name) === undefined) return undefined;
  const value = Number(env(name));
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  return ignoreEnv(name, `a whole number from ${min} to ${max}`);
}

/** The text of the file that the variable names. */
export function envFile(name: string): string | undefined {
  const path = env(name);
  try {
    return path && readFileSync(path, 'utf8');
  } catch {
    return ignoreEnv(name, 'a file that can be read');
  }
}

/** The items of a list such as `otlp,prometheus`, or nothing if it names none that is `known`. */
export function envChoices(name: string, known: readonly string[]): string[] | undefined {
  const items = env(name)?.toLowerCase().split(',');
  const chosen = items?.map((item) => item.trim()).filter((item) => known.includes(item));
  if (chosen?.length !== items?.length) {
    reportFault(new Error(`It can name ${known.join(', ')}. Anything else was ignored.`), name);
  }
  return chosen?.length ? chosen : undefined;
}

export type Signal = 'TRACES' | 'METRICS';

/** The name of an exporter's setting: the signal's own if that is set, else the common one. */
export function otlpVariable(signal: Signal, setting: string): string {
  const own = `OTEL_EXPORTER_OTLP_${signal}_${setting}`;
  return env(own) === undefined ? `OTEL_EXPORTER_OTLP_${setting}` : own;
}
