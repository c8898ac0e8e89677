import { ConfigError } from '../errors/errors.js';
import { expectKnown, expectNumber, MAX_DELAY_MS } from '../errors/expect.js';
import { sleep } from '../scope/signals.js';
import { formatAmount } from '../values/amounts.js';
import { retryAfterOf } from '../values/retry-after.js';
import { shorten } from '../values/text.js';
import type { BudgetAlert } from './options.js';

export interface WebhookOptions {
  headers?: Readonly<Record<string, string>>;
  /** Milliseconds for each attempt. Default 5,000. */
  timeoutMs?: number;
  /** Attempts in all, after a 429, a 5xx or no answer. Default 3, and at most 10. */
  attempts?: number;
}

const OWNER = 'webhook()';
const BASE_DELAY_MS = 250;
const MAX_RETRY_AFTER_MS = 10_000;

/** A name stays text: in a code span, where Slack and its likes make no link, mention or format of it. */
function quoted(name: string): string {
  const plain = shorten(name, 200).replace(/[`\p{Cc}\u2028\u2029]/gu, ' ');
  return `\`${plain.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')}\``;
}

function sentence({ budget, tenant, threshold, exhausted, unit, spent, limit, traceId }: BudgetAlert): string {
  const whose = tenant === undefined ? '' : ` of tenant ${quoted(tenant)}`;
  const state = exhausted ? 'is exhausted' : `has reached ${Number((threshold * 100).toFixed(2))}%`;
  const amounts = `${formatAmount(spent, unit)} of ${formatAmount(limit, unit)}`;
  return `Budget ${quoted(budget)}${whose} ${state}: ${amounts}.${traceId ? ` Trace ${traceId}.` : ''}`;
}

// The address is a secret, so no message shows it.
function parse(url: string | URL): URL {
  const parsed = URL.canParse(String(url)) ? new URL(url) : undefined;
  if (parsed && /^https?:$/.test(parsed.protocol) && !parsed.username && !parsed.password) return parsed;
  throw new ConfigError(
    'INVALID_OPTION',
    `${OWNER} needs an http or https URL. Is its variable set? A user name and password go in headers.authorization.`,
  );
}

/**
 * An `onAlert` that posts the alert as JSON, with a `text` that a Slack incoming webhook shows. It obeys a
 * `Retry-After` of up to 10 seconds, and follows no redirect. An alert that it cannot deliver is reported to `onFault`.
 */
export function webhook(url: string | URL, options: WebhookOptions = {}): (alert: BudgetAlert) => Promise<void> {
  const target = parse(url);
  expectKnown(OWNER, options, ['headers', 'timeoutMs', 'attempts']);
  const { timeoutMs = 5000, attempts = 3 } = options;
  expectNumber(OWNER, 'timeoutMs', timeoutMs, { min: 1, max: MAX_DELAY_MS, whole: true });
  expectNumber(OWNER, 'attempts', attempts, { min: 1, max: 10, whole: true });
  const headers = new Headers(options.headers);
  headers.set('content-type', 'application/json');

  return async (alert) => {
    const body = JSON.stringify({ text: sentence(alert), ...alert });
    for (let attempt = 1; ; attempt++) {
      const signal = AbortSignal.timeout(timeoutMs);
      // A redirect is not followed: it would take the alert and the headers to a place that nobody configured.
      const response = await fetch(target, { method: 'POST', headers, body, signal, redirect: 'manual' }).catch(
        () => undefined,
      );
      await response?.body?.cancel().catch(() => {});
      if (response?.ok) return;
      const transient = !response || response.status === 429 || response.status >= 500;
      if (!transient || attempt >= attempts) {
        const answer = response ? `answered ${response.status}` : 'did not answer';
        throw new Error(`The webhook at ${target.host} ${answer}, so an alert of "${alert.budget}" was not delivered.`);
      }
      const asked = retryAfterOf(response?.headers, response?.status);
      await sleep(asked ? Math.min(asked, MAX_RETRY_AFTER_MS) : BASE_DELAY_MS * 2 ** (attempt - 1));
    }
  };
}
