// The instruments of whichever meter provider is registered, and the bound on their labels.
import {
  type Attributes,
  createNoopMeter,
  type Meter,
  type MeterProvider,
  metrics,
  type ObservableResult,
} from '@opentelemetry/api';
import { reportFault } from '../scope/faults.js';
import { shared } from '../scope/shared.js';
import { shorten } from '../values/text.js';
import type { MetricSpec } from './metric-names.js';
import { INSTRUMENTATION_NAME, SPAN_FORMAT_VERSION } from './names.js';

/** Values that one label can take in a process. Later ones are counted together, as `_OTHER`. */
const MAX_LABEL_VALUES = 100;
const MAX_LABEL_LENGTH = 120;
const OTHER = '_OTHER';

type Write = (value: number, labels: Attributes) => void;

export class Instruments {
  readonly #writers = new Map<string, Write>();
  readonly #observed = new Set<string>();
  readonly #values = new Map<string, Set<string>>();

  constructor(private readonly meter: Meter) {}

  /** Adds to a counter, or records in a histogram. */
  record(spec: MetricSpec, value: number, labels: Attributes): void {
    (this.#writers.get(spec.name) ?? this.#create(spec))(value, labels);
  }

  /** Has `read` called at each collection. Only the first `read` of a gauge is kept. */
  observe({ name, unit, description }: MetricSpec, read: (result: ObservableResult) => void): void {
    if (this.#observed.has(name)) return;
    this.#observed.add(name);
    this.meter.createObservableGauge(name, { unit, description }).addCallback(read);
  }

  /** `value` as a label. A name that a model or a request made up cannot make series without end. */
  bound(label: string, value: unknown): string {
    const text = shorten(String(value), MAX_LABEL_LENGTH);
    const seen = this.#values.get(label) ?? new Set<string>();
    if (seen.has(text)) return text;
    if (seen.size >= MAX_LABEL_VALUES) return OTHER;
    this.#values.set(label, seen.add(text));
    return text;
  }

  /** Those of `keys` that `attributes` has, bounded, on top of `others`. */
  pick(attributes: Attributes, keys: readonly string[], others?: Attributes): Attributes {
    const labels: Attributes = { ...others };
    for (const key of keys) {
      const value = attributes[key];
      if (value === undefined) continue;
      const text = this.bound(key, value);
      labels[key] = typeof value === 'string' || text === OTHER ? text : value;
    }
    return labels;
  }

  #create({ name, type, unit, description, buckets }: MetricSpec): Write {
    let write: Write;
    if (type === 'histogram') {
      const advice = { explicitBucketBoundaries: buckets?.slice() };
      const histogram = this.meter.createHistogram(name, { unit, description, advice });
      write = (value, labels) => histogram.record(value, labels);
    } else {
      const counter = this.meter.createCounter(name, { unit, description });
      write = (value, labels) => counter.add(value, labels);
    }
    this.#writers.set(name, write);
    return write;
  }
}

const byProvider = shared('instruments', () => new WeakMap<MeterProvider, Instruments>());

/** Runs `write` if there is a meter provider. It never throws. */
export function withInstruments(write: (to: Instruments) => void): void {
  try {
    // Asked each time, since a meter that was taken before a provider is registered never records.
    const provider = metrics.getMeterProvider();
    const meter = provider.getMeter(INSTRUMENTATION_NAME, SPAN_FORMAT_VERSION);
    if (meter === createNoopMeter()) return;
    const instruments = byProvider.get(provider) ?? new Instruments(meter);
    byProvider.set(provider, instruments);
    write(instruments);
  } catch (error) {
    reportFault(error, 'meter provider');
  }
}
