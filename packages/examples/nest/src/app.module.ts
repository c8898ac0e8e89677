import { type MiddlewareConsumer, Module, type NestModule } from '@nestjs/common';
import { OpenAI } from 'openai';
import { configure, instrument } from 'spancast';
import { TenantMiddleware } from './access';
import { Accounts } from './accounts';
import { Conversations } from './conversations';
import { Orders } from './orders';
import { Alerts, Plan } from './plan';
import { SupportController } from './support.controller';
import { SupportService } from './support.service';

// A model call that has lost its request's scope would be charged to nobody.
configure({ requireTenant: true });

@Module({
  controllers: [SupportController],
  providers: [
    { provide: OpenAI, useFactory: () => instrument(new OpenAI()) },
    Accounts,
    Alerts,
    Conversations,
    Orders,
    Plan,
    SupportService,
  ],
})
export class AppModule implements NestModule {
  configure(consumer: MiddlewareConsumer): void {
    consumer.apply(TenantMiddleware).forRoutes(SupportController);
  }
}
