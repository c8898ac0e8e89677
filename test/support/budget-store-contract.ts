// What every BudgetStore must do. How reservations expire is for a shared store's own tests.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import type { BudgetAccount, BudgetAmount, BudgetReservation, BudgetStore } from 'spancast';

const amount = (tokens: number, nanoUsd = 0): BudgetAmount => ({ tokens, nanoUsd });
const account = (limit: BudgetAccount['limit'], key: string = randomUUID()): BudgetAccount => ({ key, limit });
const holding = (held: BudgetAmount, ...accounts: BudgetAccount[]): BudgetReservation => ({
  id: randomUUID(),
  accounts,
  amount: held,
});
const balance = (spent: BudgetAmount, reserved: BudgetAmount, marks: string[] = []): object => ({
  spent,
  reserved,
  marks,
});
const ZERO = amount(0);

/** Registers the tests. Each uses keys of its own, so `open` may give the same store each time. */
export function budgetStoreContract(name: string, open: () => BudgetStore | Promise<BudgetStore>): void {
  const it = (title: string, body: (store: BudgetStore) => Promise<void>): void =>
    void test(title, async () => body(await open()));

  describe(`${name} keeps the store's contract`, () => {
    it('an account that was never used holds zeros', async (store) => {
      assert.deepEqual(await store.read(account({ tokens: 5 })), balance(ZERO, ZERO));
    });

    it('a reservation is held until it is settled at its real cost', async (store) => {
      const a = account({ tokens: 100 });
      const reservation = holding(amount(60, 9), a);
      assert.deepEqual(await store.reserve(reservation), { granted: true });
      assert.deepEqual(await store.read(a), balance(ZERO, amount(60, 9)));
      assert.deepEqual(await store.settle(reservation, amount(25, 4)), [balance(amount(25, 4), ZERO)]);
    });

    it('it grants up to the limit exactly, in each unit, and not one more', async (store) => {
      for (const [limit, over] of [
        [{ tokens: 10 }, amount(1, 0)],
        [{ nanoUsd: 10 }, amount(0, 1)],
      ] as const) {
        const a = account(limit);
        assert.equal((await store.reserve(holding(amount(10, 10), a))).granted, true);
        const balances = [balance(ZERO, amount(10, 10))];
        assert.deepEqual(await store.reserve(holding(over, a)), { granted: false, balances });
      }
    });

    it('it reserves in all accounts or in none', async (store) => {
      const [roomy, tight] = [account({ tokens: 100 }), account({ tokens: 10 })];
      await store.reserve(holding(amount(3), tight));
      const balances = [balance(ZERO, ZERO), balance(ZERO, amount(3))];
      assert.deepEqual(await store.reserve(holding(amount(8), roomy, tight)), { granted: false, balances });
      assert.deepEqual(await store.read(roomy), balances[0]);
    });

    it('200 reservations at once get exactly the room that there is', async (store) => {
      const [a, b] = [account({ tokens: 370 }), account({})];
      const results = await Promise.all(Array.from({ length: 200 }, () => store.reserve(holding(amount(10), a, b))));
      assert.equal(results.filter(({ granted }) => granted).length, 37);
      assert.deepEqual((await store.read(b)).reserved, amount(370));
    });

    it('settling twice charges once', async (store) => {
      const reservation = holding(amount(50), account({ tokens: 100 }));
      await store.reserve(reservation);
      await store.settle(reservation, amount(20));
      assert.deepEqual(await store.settle(reservation, amount(20)), [balance(amount(20), ZERO)]);
    });

    it('a cost above the reservation and the limit is charged in full', async (store) => {
      const a = account({ tokens: 100 });
      const reservation = holding(amount(50), a);
      await store.reserve(reservation);
      assert.deepEqual(await store.settle(reservation, amount(130)), [balance(amount(130), ZERO)]);
      assert.equal((await store.reserve(holding(amount(1), a))).granted, false);
    });

    it('the limit is that of the call, so it can be raised', async (store) => {
      const a = account({ tokens: 10 });
      assert.equal((await store.reserve(holding(amount(20), a))).granted, false);
      assert.equal((await store.reserve(holding(amount(20), { ...a, limit: { tokens: 20 } }))).granted, true);
    });

    it('a mark is new for exactly one of those who set it at once', async (store) => {
      const a = account({ tokens: 10 });
      const firsts = await Promise.all(Array.from({ length: 20 }, () => store.mark(a, '0.5')));
      assert.equal(firsts.filter((first) => first === true).length, 1);
      assert.equal(await store.mark(a, '1'), true);
      assert.deepEqual([...(await store.read(a)).marks].sort(), ['0.5', '1']);
      const reservation = holding(ZERO, a);
      await store.reserve(reservation);
      assert.equal((await store.settle(reservation, ZERO))[0]?.marks.length, 2);
    });

    it('a key is data, whatever is in it', async (store) => {
      const id = randomUUID();
      const tails = ['', ':', '*', '{a}', '{a}:b', ' ', '\n', '\0', '租户', 'A', 'a', '__proto__', 'x'.repeat(5000)];
      for (const tail of tails) {
        const granted = (await store.reserve(holding(amount(1), account({ tokens: 1 }, id + tail)))).granted;
        assert.equal(granted, true, JSON.stringify(tail.slice(0, 20)));
      }
    });

    it('large amounts stay exact', async (store) => {
      const large = 8_999_999_999_999_999;
      const a = account({ nanoUsd: large + 1 });
      const reservation = holding(amount(large, large), a);
      await store.reserve(reservation);
      assert.deepEqual(await store.settle(reservation, reservation.amount), [balance(reservation.amount, ZERO)]);
      assert.equal((await store.reserve(holding(amount(0, 2), a))).granted, false);
      assert.equal((await store.reserve(holding(amount(0, 1), a))).granted, true);
    });

    it('an account is kept until it expires', async (store) => {
      const a = { ...account({ tokens: 10 }), expiresAt: Date.now() + 3_600_000 };
      const reservation = holding(amount(10), a);
      await store.reserve(reservation);
      await store.settle(reservation, amount(7));
      await store.reserve(holding(amount(1), account({})));
      assert.deepEqual((await store.read(a)).spent, amount(7));
    });

    it('any order of steps gives the balances that arithmetic does', async (store) => {
      const step = fc.record({ where: fc.subarray([0, 1, 2], { minLength: 1 }), hold: fc.nat(40), cost: fc.nat(40) });
      const property = fc.asyncProperty(fc.array(fc.option(step, { freq: 3 }), { size: 'medium' }), async (steps) => {
        const books = [50, 120, 300].map((tokens) => ({ account: account({ tokens }), tokens, spent: 0, held: 0 }));
        const open: { reservation: BudgetReservation; used: typeof books; cost: number }[] = [];
        for (const next of steps) {
          if (next) {
            const used = books.filter((_, index) => next.where.includes(index));
            const reservation = holding(amount(next.hold), ...used.map((one) => one.account));
            const fits = used.every(({ spent, held, tokens }) => spent + held + next.hold <= tokens);
            assert.equal((await store.reserve(reservation)).granted, fits);
            if (!fits) continue;
            for (const one of used) one.held += next.hold;
            open.push({ reservation, used, cost: next.cost });
          } else {
            const oldest = open.shift();
            if (!oldest) continue;
            for (const one of oldest.used) {
              one.held -= oldest.reservation.amount.tokens;
              one.spent += oldest.cost;
            }
            const expected = oldest.used.map(({ spent, held }) => balance(amount(spent), amount(held)));
            assert.deepEqual(await store.settle(oldest.reservation, amount(oldest.cost)), expected);
          }
        }
      });
      await fc.assert(property, { seed: 4, numRuns: 25 });
    });
  });
}
