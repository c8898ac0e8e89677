// Metric and label names as Prometheus has them.
import { LABEL, type MetricSpec } from '../../sdk/src/internal.js';

const underscored = (name: string): string => name.replaceAll('.', '_');

export const L = Object.fromEntries(Object.entries(LABEL).map(([key, name]) => [key, underscored(name)])) as Record<
  keyof typeof LABEL,
  string
>;

/** The name under which a scrape of Spancast's endpoint stores a metric; for a histogram, without `_bucket`. */
export function scrapedName({ name, type }: MetricSpec): string {
  return underscored(name) + (type === 'counter' ? '_total' : '');
}

/** The series of a metric. A duration gains `_seconds` on its way over OTLP, so both names are matched. */
export function select(spec: MetricSpec, ...matchers: string[]): string {
  const name = scrapedName(spec);
  if (spec.type !== 'histogram') return matchers.length > 0 ? `${name}{${matchers.join(', ')}}` : name;
  return `{${[`__name__=~"${name}(_seconds)?_bucket"`, ...matchers].join(', ')}}`;
}

export function sum(by: readonly string[], inner: string): string {
  return by.length > 0 ? `sum by (${by.join(', ')}) (${inner})` : `sum(${inner})`;
}
