// Spancast's decorators and NestJS's, in every order.
import {
  type CanActivate,
  Controller,
  type ExecutionContext,
  Get,
  Inject,
  Injectable,
  Param,
  ParseIntPipe,
  SetMetadata,
  Sse,
  UseGuards,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { map, timer } from 'rxjs';
import { Agent, currentTenant, Retry, Role, Traced, withScope } from 'spancast';
import { recordSpans } from 'spancast/testing';

const recorder = recordSpans();
afterAll(() => recorder.stop());

@Injectable()
class HeaderGuard implements CanActivate {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context: ExecutionContext): boolean {
    const needed = this.reflector.get<string[] | undefined>('roles', context.getHandler());
    return !needed || needed.includes(context.switchToHttp().getRequest().headers['x-role']);
  }
}

function orders<T>(items: readonly T[]): T[][] {
  if (items.length < 2) return [[...items]];
  return items.flatMap((item) => orders(items.filter((other) => other !== item)).map((rest) => [item, ...rest]));
}

/** Decorators as one, as if they were written above each other. */
const stacked =
  (decorators: readonly unknown[]) =>
  (target: object, key?: string, descriptor?: PropertyDescriptor): void => {
    if (key === undefined) Reflect.decorate(decorators as ClassDecorator[], target as () => void);
    else Object.assign(descriptor ?? {}, Reflect.decorate(decorators as MethodDecorator[], target, key, descriptor));
  };

const ON_METHOD = {
  '@Get': () => Get(':n'),
  '@SetMetadata': () => SetMetadata('roles', ['admin']),
  '@UseGuards': () => UseGuards(HeaderGuard),
  '@Traced': () => Traced(),
  '@Role': () => Role('You add.'),
  '@Retry': () => Retry({ attempts: 2 }),
};
type OnMethod = keyof typeof ON_METHOD;

const NEST: OnMethod[] = ['@Get', '@SetMetadata', '@UseGuards'];
const METHOD_ORDERS = [
  ...orders<OnMethod>([...NEST, '@Traced']),
  ...orders<OnMethod>(['@Get', '@SetMetadata', '@Role', '@Retry']).map((order): OnMethod[] => ['@UseGuards', ...order]),
];

const ON_CLASS = { '@Agent': () => Agent({ name: 'adder' }), '@Traced': () => Traced() };
type OnClass = keyof typeof ON_CLASS | 'nest';
const CLASS_ORDERS = [['nest'], ['nest', '@Agent'], ['nest', '@Agent', '@Traced']].flatMap(orders) as OnClass[][];

function build(path: string, classOrder: OnClass[], methodOrder: OnMethod[]) {
  const onClass = (nest: ClassDecorator) => stacked(classOrder.map((n) => (n === 'nest' ? nest : ON_CLASS[n]())));

  @onClass(Injectable())
  class Adder {
    @Inject('ONE') private readonly one!: number;

    constructor(@Inject('TEN') private readonly ten: number) {}

    @Traced()
    add(n: number): number {
      return n + this.ten + this.one;
    }
  }

  @onClass(Controller(path))
  class Sums {
    constructor(private readonly adder: Adder) {}

    @stacked(methodOrder.map((name) => ON_METHOD[name]()))
    sum(@Param('n', ParseIntPipe) n: number): number {
      return this.adder.add(n);
    }
  }

  return { Adder, Sums };
}

const CONSTANTS = [
  { provide: 'ONE', useValue: 1 },
  { provide: 'TEN', useValue: 10 },
];

test.each(CLASS_ORDERS.map((order) => [order.join(' '), order] as const))(
  'with %s on the classes, every order on the method keeps its route, guard, pipe and injection',
  async (_name, classOrder) => {
    const built = METHOD_ORDERS.map((order, index) => build(`sums${index}`, classOrder, order));
    const module = await Test.createTestingModule({
      controllers: built.map(({ Sums }) => Sums),
      providers: [...built.map(({ Adder }) => Adder), ...CONSTANTS],
    }).compile();
    const app = await module.createNestApplication({ forceCloseConnections: true }).listen(0, '127.0.0.1');
    try {
      for (const [index, order] of METHOD_ORDERS.entries()) {
        recorder.clear();
        const get = (role: string) =>
          fetch(`http://127.0.0.1:${app.address().port}/sums${index}/100`, { headers: { 'x-role': role } });
        const [refused, allowed] = [await get('guest'), await get('admin')];
        const seen = { order, refused: refused.status, sum: await allowed.text(), spans: recorder.spans.length };
        expect(seen).toEqual({ order, refused: 403, sum: '111', spans: 2 });
      }
    } finally {
      app.close().closeAllConnections();
    }
  },
);

test("a traced @Sse route's Observable keeps an interceptor's tenant, and its span lasts as long as it does", async () => {
  @Controller()
  class Ticks {
    @Traced()
    @Sse('ticks')
    ticks() {
      return timer(5).pipe(map(() => ({ data: `${currentTenant()} ${recorder.open.map(({ name }) => name)}` })));
    }
  }
  const module = await Test.createTestingModule({ controllers: [Ticks] }).compile();
  const app = module.createNestApplication({ forceCloseConnections: true });
  app.useGlobalInterceptors({ intercept: (_context, next) => withScope({ tenant: 'acme' }, () => next.handle()) });
  await app.listen(0, '127.0.0.1');
  const events = await (await fetch(`${await app.getUrl()}/ticks`)).text();
  await app.close();
  expect(events).toContain('data: acme request,Ticks.ticks');
  expect(recorder.open).toEqual([]);
});
