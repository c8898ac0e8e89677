import { BadRequestException, Body, Controller, Get, Param, Post, Res, UseFilters, UseGuards } from '@nestjs/common';
import type { Response } from 'express';
import { BudgetExceededError, type BudgetStatus, run, Traced } from 'spancast';
import { Caller, Roles, RolesGuard } from './access';
import type { Account } from './accounts';
import { BudgetFilter, SPENT } from './budget.filter';
import { Conversations } from './conversations';
import { Plan } from './plan';
import { SupportService } from './support.service';

const isText = {
  transform(value: unknown): string {
    if (typeof value === 'string' && value.trim() !== '') return value;
    throw new BadRequestException('Send JSON with a "text" that is not empty.');
  },
};

@Controller()
@UseGuards(RolesGuard)
@UseFilters(BudgetFilter)
@Traced()
export class SupportController {
  constructor(
    private readonly support: SupportService,
    private readonly conversations: Conversations,
    private readonly plan: Plan,
  ) {}

  @Post('chats/:id')
  chat(
    @Caller() account: Account,
    @Param('id') conversationId: string,
    @Body('text', isText) text: string,
    @Res() response: Response,
  ): Promise<void> {
    const history = this.conversations.history(account, conversationId);
    const stream = run.stream(() => this.support.chat(text), {
      conversationId,
      history,
      onMessages: (messages) => this.conversations.append(account, conversationId, messages),
    });
    return stream.sendTo(response, {
      explain: (error) => (error instanceof BudgetExceededError ? SPENT : undefined),
    });
  }

  @Post('summaries')
  async summarize(@Body('text', isText) text: string): Promise<{ summary: string }> {
    return { summary: await this.support.summarize(text) };
  }

  @Get('usage')
  @Roles('admin')
  usage(): Promise<BudgetStatus> {
    return this.plan.status();
  }
}
