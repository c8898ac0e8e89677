// What a model's 429s have shown of its limit. A refusal cuts the rate, and time restores it: slowly at first, so that
// a long batch stays near the limit, then ever faster, so that half a minute later nothing is left of it.

/**
 * A server whose capacity is shared refuses a few requests at any rate, so slowing down would gain nothing. Up to one
 * request in `oneIn` may be refused as such a stray. At most `saved` are saved up, so that a limit is noticed soon.
 */
const STRAYS = { oneIn: 20, saved: 10 };
/** A refusal cuts the rate to this part of what the server was taking. */
const CUT = 0.9;
/** The rate has grown by a factor of e this long after a cut, and of e⁴ after twice as long. */
const GROWTH_MS = 7000;
const RECOVERED_MS = 30_000;
/** Requests a second. One refusal says little of the limit. */
const LEAST = { afterOne: 5, ever: 0.5 };
const MAX_PAUSE_MS = 5000;
/** Timers fire late. A request that is no later than this keeps its place in the schedule. */
export const LATENESS_MS = 50;
/** Fewer requests than this, with no long gap between them, are not what a limit is refusing. */
const CROWD = { requests: 10, gapMs: 90_000 };
/** How long a crowd waits for a first answer, since other processes may have used the limit up. */
const FIRST_ANSWER_MS = 10_000;

/** One request that has left. */
export interface Sent {
  readonly at: number;
  /** The number of cuts before it. */
  readonly round: number;
  readonly isFirstOfRound: boolean;
}

/** The refused call's retry policy. */
export interface Patience {
  readonly baseDelayMs: number;
  readonly deadlineMs: number;
}

/** When the request after one that is due at `dueAt` may leave. */
export const followedAt = (dueAt: number, now: number, intervalMs: number): number =>
  (now - dueAt > LATENESS_MS ? now : dueAt) + intervalMs;

export class Pace {
  /** Rounds that were refused with no sign that waiting helps. Each counts as an attempt of all who wait. */
  strikes = 0;
  readonly #out = new Set<Sent>();
  #cut: { rate: number; readonly resumesAt: number } | undefined;
  #round = 0;
  #sentInRound = 0;
  #refusedInARow = 0;
  #nextAt = 0;
  #sentAt = 0;
  /** Requests a second that were not refused, as of `#sentAt`. */
  #taken = 0;
  /** Requests that no refusal has been set against. */
  #credit = 0;
  #crowd = { requests: 0, since: 0, answeredAt: -Infinity };

  /** Requests a second. */
  get rate(): number {
    if (!this.#cut) return Infinity;
    const sinceMs = Math.max(0, Date.now() - this.#cut.resumesAt);
    return sinceMs > RECOVERED_MS ? Infinity : this.#cut.rate * Math.exp((sinceMs / GROWTH_MS) ** 2);
  }

  /** Until the next request may leave. */
  get waitMs(): number {
    return this.#cut ? Math.max(0, this.#nextAt - Date.now()) : 0;
  }

  send(): Sent {
    const at = Date.now();
    if (at - this.#sentAt > CROWD.gapMs) this.#crowd.requests = 0;
    if (++this.#crowd.requests === CROWD.requests) this.#crowd.since = at;
    this.#taken = this.#taken * decay(at - this.#sentAt) + 1;
    this.#sentAt = at;
    if (this.#cut) this.#nextAt = followedAt(this.#nextAt, at, 1000 / this.rate);
    const sent = { at, round: this.#round, isFirstOfRound: this.#sentInRound++ === 0 };
    this.#out.add(sent);
    // Those that are out count on top, since the strays of a burst all come after it.
    this.#credit = Math.min(this.#credit + 1, STRAYS.saved * STRAYS.oneIn + this.#out.size);
    return sent;
  }

  ended(sent: Sent, isAnswered: boolean): void {
    this.#out.delete(sent);
    if (isAnswered) this.#crowd.answeredAt = Date.now();
  }

  /**
   * Slows down, unless it is a stray. Gives whether the server is only busy with other calls, so that a later turn is
   * likely to pass.
   */
  refused(sent: Sent, retryAfterMs: number | undefined, { baseDelayMs, deadlineMs }: Patience): boolean {
    const now = Date.now();
    const isBusy = this.#isBusy(sent, now, deadlineMs);
    this.#out.delete(sent);
    this.#taken -= decay(this.#sentAt - sent.at);
    // Such a wait is no matter of pace. Each call is let through, to be told so itself.
    if (retryAfterMs !== undefined && retryAfterMs >= deadlineMs) {
      this.#cut = undefined;
      return false;
    }
    const isStray = this.#credit >= STRAYS.oneIn;
    this.#credit = Math.max(0, this.#credit - STRAYS.oneIn);
    if (isStray) return isBusy;
    const measured = CUT * this.#taken * decay(now - this.#sentAt);
    if (this.#cut && sent.round < this.#round) {
      // It left before the cut, so it tells only that fewer of those were taken.
      this.#cut.rate = Math.min(this.#cut.rate, Math.max(measured, LEAST.afterOne));
      return isBusy;
    }
    const { rate } = this;
    // Where nothing has passed since the last pause, that was too short, and the rate is not at fault.
    const kept = sent.isFirstOfRound && rate < Infinity ? this.#cut?.rate : undefined;
    this.#refusedInARow = kept ? this.#refusedInARow + 1 : 0;
    // No longer than a call's own shortest backoff, so that a call that is alone is not held up.
    const backoffMs = (baseDelayMs / 2) * 2 ** Math.min(this.#refusedInARow, isBusy ? 30 : 1);
    this.#nextAt = now + (retryAfterMs ?? Math.min(MAX_PAUSE_MS, backoffMs));
    const least = Math.max(LEAST.ever, Math.min(LEAST.afterOne, rate / 2));
    this.#cut = { rate: kept ?? Math.max(least, Math.min(measured, CUT * rate)), resumesAt: this.#nextAt };
    this.#round += 1;
    this.#sentInRound = 0;
    if (!isBusy && this.#crowd.requests >= CROWD.requests) this.strikes += 1;
    return isBusy;
  }

  #isBusy(sent: Sent, now: number, deadlineMs: number): boolean {
    // A refusal is quick, so an earlier request that is still out has been taken.
    if (this.#out.values().next().value !== sent) return true;
    const { requests, since, answeredAt } = this.#crowd;
    const until = Math.max(answeredAt + deadlineMs, since + Math.min(FIRST_ANSWER_MS, deadlineMs));
    return requests >= CROWD.requests && now < until;
  }
}

/** What is left of a request in a count of the last second or so. */
const decay = (ageMs: number): number => Math.exp(-Math.max(0, ageMs) / 1000);
