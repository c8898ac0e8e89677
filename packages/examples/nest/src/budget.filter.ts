import { type ArgumentsHost, Catch, type ExceptionFilter, HttpStatus } from '@nestjs/common';
import type { Response } from 'express';
import { BudgetExceededError } from 'spancast';

export const SPENT = "This month's allowance is used up.";

@Catch(BudgetExceededError)
export class BudgetFilter implements ExceptionFilter {
  catch({ resetsAt }: BudgetExceededError, host: ArgumentsHost): void {
    host.switchToHttp().getResponse<Response>().status(HttpStatus.PAYMENT_REQUIRED).json({ message: SPENT, resetsAt });
  }
}
