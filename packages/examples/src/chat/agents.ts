// A shop's support desk: triage, two specialists, and a guard in front of them.
import {
  Agent,
  ask,
  conversation,
  currentTenant,
  type GuardVerdict,
  type Part,
  Role,
  roles,
  Tool,
  type Topology,
} from 'spancast';
import { z } from 'zod';

/** Text, or text and photos. */
export type Said = string | Part[];

interface Order {
  readonly item: string;
  readonly usd: number;
  status: 'delivered' | 'shipped' | 'refunded';
}

const CARD = /\b\d(?:[ -]?\d){12,18}\b/g;
const JAILBREAK = /\b(ignore|reveal|forget)\b.{0,40}\b(instructions|prompt)\b/is;

function screen(said: Said): GuardVerdict<Said> {
  const texts = typeof said === 'string' ? [said] : said.map((part) => (part.type === 'text' ? part.text : ''));
  if (JAILBREAK.test(texts.join(' '))) return { passed: false, comment: 'I can help only with orders and products.' };
  const mask = (text: string): string => text.replace(CARD, '[card number]');
  if (typeof said === 'string') return { passed: true, input: mask(said) };
  return {
    passed: true,
    input: said.map((part) => (part.type === 'text' ? { ...part, text: mask(part.text) } : part)),
  };
}

@Agent('triage')
@Role('You greet customers. Hand any request over at once.')
class Triage {
  run(said: Said): Promise<string> {
    return ask(said);
  }
}

const OrderId = z.object({ order: z.string().describe('The order number, such as A17') });

@Agent('billing')
class Billing {
  /** A database's stand-in. */
  readonly #orders = new Map<string | undefined, Map<string, Order>>();

  @Role({
    description: 'For orders, payments and refunds.',
    instructions: 'You handle orders and refunds. Use your tools, and answer in one or two sentences.',
    tools: ['find_order', 'refund'],
  })
  answer(said: Said): Promise<string> {
    return ask(said);
  }

  @Tool({ name: 'find_order', description: "Gives an order's item, price and status.", input: OrderId, readOnly: true })
  find({ order }: z.infer<typeof OrderId>): Order {
    const orders =
      this.#orders.get(currentTenant()) ??
      new Map<string, Order>([
        ['A17', { item: 'kettle', usd: 49, status: 'delivered' }],
        ['B22', { item: 'toaster', usd: 35, status: 'shipped' }],
      ]);
    this.#orders.set(currentTenant(), orders);
    const found = orders.get(order.toUpperCase());
    if (!found) throw new Error(`There is no order ${order}.`);
    return found;
  }

  @Tool({ description: 'Refunds an order in full.', input: OrderId, approval: true })
  refund(id: z.infer<typeof OrderId>): string {
    const order = this.find(id);
    if (order.status === 'refunded') throw new Error('That order is refunded already.');
    order.status = 'refunded';
    return `Refunded $${order.usd} for the ${order.item}.`;
  }
}

@Agent({ name: 'repairs', description: 'For broken or damaged products, and photos of them.' })
@Role('You help with broken products. Look at any photo, and give one step to try.')
class Repairs {
  run(said: Said): Promise<string> {
    return ask(said);
  }
}

export function supportDesk(): Topology<Said, string> {
  return conversation({
    name: 'support',
    agents: { triage: new Triage(), billing: roles(new Billing()).answer, repairs: new Repairs() },
    start: 'triage',
    handoffs: { billing: ['repairs'], repairs: ['billing'] },
    guard: screen,
  });
}
