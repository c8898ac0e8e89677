import type { Tone } from '../../../traces/src/internal.js';

export type Style = Tone | 'strong' | 'accent';

export interface Screen {
  /** Infinite in a pipe, where lines are neither wrapped nor cut to a width. */
  readonly columns: number;
  paint(style: Style, text: string): string;
}

const CODES: Record<Style, string> = {
  plain: '',
  quiet: '2',
  strong: '1',
  good: '32',
  warn: '33',
  bad: '31',
  accent: '1;36',
};

export function screenOf(stream: { isTTY?: boolean; columns?: number }, env: NodeJS.ProcessEnv): Screen {
  const forced = env.FORCE_COLOR ? !['0', 'false'].includes(env.FORCE_COLOR) : undefined;
  const coloured = !env.NO_COLOR && (forced ?? (stream.isTTY === true && env.TERM !== 'dumb'));
  const columns = (stream.isTTY && stream.columns) || Number.parseInt(env.COLUMNS ?? '', 10);
  return {
    columns: columns > 0 ? columns : Number.POSITIVE_INFINITY,
    paint: (style, text) => (coloured && text && CODES[style] ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text),
  };
}
