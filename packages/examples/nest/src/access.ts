import {
  type CanActivate,
  type CustomDecorator,
  createParamDecorator,
  type ExecutionContext,
  Injectable,
  type NestMiddleware,
  SetMetadata,
  UnauthorizedException,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { NextFunction, Request, Response } from 'express';
import { withScope } from 'spancast';
import { type Account, Accounts } from './accounts';
import { Plan } from './plan';

const accountOf = (context: ExecutionContext): Account => context.switchToHttp().getResponse().locals.account;

export const Caller = createParamDecorator((_data, context) => accountOf(context));

export const Roles = (...roles: string[]): CustomDecorator => SetMetadata('roles', roles);

/** Finds who is calling, and puts all that the request starts under that tenant and its budget. */
@Injectable()
export class TenantMiddleware implements NestMiddleware {
  constructor(
    private readonly accounts: Accounts,
    private readonly plan: Plan,
  ) {}

  use(request: Request, response: Response, next: NextFunction): void {
    const account = this.accounts.byKey(request.header('x-api-key'));
    if (!account) throw new UnauthorizedException();
    response.locals.account = account;
    withScope({ tenant: account.tenant, attributes: { 'user.id': account.user }, budget: this.plan }, next);
  }
}

@Injectable()
export class RolesGuard implements CanActivate {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context: ExecutionContext): boolean {
    const needed = this.reflector.get<string[] | undefined>('roles', context.getHandler()) ?? [];
    return needed.every((role) => accountOf(context).roles.includes(role));
  }
}
