// The input of a run whose recording lacks it, as that of a run with no role does.
import { Option } from 'commander';
import { parseJson, type Recording } from '../../../sdk/src/internal.js';

export interface InputFlag {
  input?: unknown;
}

export function jsonOrText(text: string): unknown {
  const json = parseJson(text);
  return json === undefined ? text : json;
}

export const inputOption = (): Option =>
  new Option('--input <value>', "the run's input, where the trace lacks it: JSON or text").argParser(jsonOrText);

/** It keeps the recording's own properties, of which `spans` is not enumerable. */
export const withInput = (recording: Recording, { input }: InputFlag): Recording =>
  input === undefined ? recording : Object.assign(recording, { input, spread: undefined });
