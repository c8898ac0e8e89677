import { ask, role, SpancastError } from 'spancast';

export const agent = (name: string): ((input: unknown) => Promise<string>) =>
  role({ name, instructions: `You are ${name}.`, description: `does the ${name}'s work` }, (input: unknown) =>
    ask(input as string),
  );

export interface Gate<T> {
  readonly opened: Promise<T>;
  readonly open: (value: T) => void;
}

/** Orders events in a test without timers. */
export function gate<T = void>(): Gate<T> {
  let open: Gate<T>['open'] = () => {};
  const opened = new Promise<T>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

export const failing = (message: string) => (): never => {
  throw new Error(message);
};

/** An error of the kind that a tool which awaits approval throws. */
export class Paused extends SpancastError {
  constructor(message = 'approve me') {
    super('APPROVAL_REQUIRED', message);
  }

  override get fatal(): boolean {
    return true;
  }
}
