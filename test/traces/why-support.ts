import { ask, role, tool } from 'spancast';
import { type ScriptStep, scriptedModel } from 'spancast/testing';
import { z } from 'zod';

export const throws = (error: unknown) => (): never => {
  throw typeof error === 'string' ? new Error(error) : error;
};

/** A role on its own script. Those of its tools whose names start with `do` have an effect. */
export function member(name: string, script: ScriptStep[], tools = {}, instructions = `You are the ${name}.`) {
  const { settings } = scriptedModel(script);
  const made = Object.entries(tools).map(([name, work]) =>
    tool({ name, description: '-', input: z.looseObject({}), readOnly: !name.startsWith('do') }, work as never),
  );
  return role({ name, instructions, tools: made }, (input: unknown) => ask(input as string, settings));
}
