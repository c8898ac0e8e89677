// One process among several on a folder of budgets. It asks the parent's model until its budget is spent.
import { ask, Budget, BudgetExceededError, folderBudgets, role, run } from 'spancast';

const { NAME = '', TOKENS } = process.env;
const say = role('You chat.', (text: string) => ask(text));
// Of one length in every process, or a later one could fit in the room that the others had to leave.
const prompt = `From ${String(process.pid).padStart(9, '0')}.`;

async function lane(): Promise<void> {
  for (;;) {
    // Made for each request, as in a handler. The folder is SPANCAST_DIR.
    const budget = new Budget({
      name: NAME,
      tokens: Number(TOKENS),
      alertAt: [0.8],
      onAlert: ({ threshold }) => console.log(threshold),
      store: folderBudgets(),
    });
    try {
      await run(() => say(prompt), { budget, maxTokens: 100 });
    } catch (error) {
      if (error instanceof BudgetExceededError) return;
      throw error;
    }
  }
}

await Promise.all(Array.from({ length: 5 }, lane));
