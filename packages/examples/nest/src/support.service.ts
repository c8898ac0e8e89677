import { Injectable } from '@nestjs/common';
import { OpenAI } from 'openai';
import {
  Agent,
  ask,
  BudgetExceededError,
  currentTenant,
  Role,
  reviewed,
  roles,
  Tool,
  Traced,
  type Verdict,
} from 'spancast';
import { z } from 'zod';
import { Orders } from './orders';

const model = process.env.SPANCAST_MODEL ?? 'gpt-4o-mini';
const Review = z.object({ passed: z.boolean(), comment: z.string() });

@Injectable()
@Agent({ name: 'support', model, maxTokens: 500, client: (self: SupportService) => self.openai })
export class SupportService {
  readonly chat: (question: string) => Promise<string>;

  constructor(
    readonly openai: OpenAI,
    private readonly orders: Orders,
  ) {
    const { answer, review } = roles<SupportService>(this);
    this.chat = reviewed({
      worker: answer,
      reviewer: review,
      maxReworks: 1,
      onExhausted: (error) => {
        if (error instanceof BudgetExceededError) throw error;
        return 'A person will answer you shortly.';
      },
    });
  }

  @Role({ instructions: 'You answer questions about orders, in one or two sentences.', tools: ['orderStatus'] })
  answer(question: string): Promise<string> {
    return ask(question);
  }

  @Role('You review support answers. Reject one that promises a refund or a delivery date.')
  review(answer: string): Promise<Verdict> {
    return ask(answer, { output: Review });
  }

  // The tenant comes from the scope: a model could be talked into naming another.
  @Tool({ description: 'Gives the status of an order', input: z.object({ id: z.string() }), readOnly: true })
  orderStatus({ id }: { id: string }): string {
    return this.orders.statusOf(currentTenant(), id) ?? 'There is no such order.';
  }

  /** A direct call, as it was before Spancast. */
  @Traced()
  async summarize(text: string): Promise<string> {
    const reply = await this.openai.chat.completions.create({
      model,
      messages: [{ role: 'user', content: `Summarize in one sentence:\n${text}` }],
    });
    return reply.choices[0]?.message.content ?? '';
  }
}
