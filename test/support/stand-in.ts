// A model for the manual's samples: it fits any schema, calls the first tool once, and approves reviews.
import { callsTool, type ScriptedModel, type ScriptedRequest, says, scriptedModel } from 'spancast/testing';

interface Node {
  type?: string | string[];
  enum?: unknown[];
  const?: unknown;
  anyOf?: Node[];
  properties?: Record<string, Node>;
  items?: Node;
  minItems?: number;
  minimum?: number;
  format?: string;
}

function valueFor(node: Node, key: string, finishing: boolean): unknown {
  if (node.enum) return finishing && node.enum.includes('finish') ? 'finish' : node.enum[0];
  if ('const' in node) return node.const;
  if (node.anyOf?.[0]) return valueFor(node.anyOf[0], key, finishing);
  switch ([node.type].flat()[0]) {
    case 'object':
      return Object.fromEntries(
        Object.entries(node.properties ?? {}).map(([name, child]) => [name, valueFor(child, name, finishing)]),
      );
    case 'array':
      return Array.from({ length: key === 'needs' ? 0 : (node.minItems ?? 1) }, () =>
        valueFor(node.items ?? {}, key, finishing),
      );
    case 'number':
    case 'integer':
      return Math.max(node.minimum ?? 1, key === 'deviation' ? 0 : 1);
    case 'boolean':
      return true;
    default:
      return node.format === 'date-time' ? '2026-01-01T00:00:00Z' : key === 'id' ? 't1' : `a ${key}`;
  }
}

function answer({ messages, tools, response_format: format }: ScriptedRequest): ReturnType<typeof says> {
  const tool = tools?.[0];
  if (tool?.type === 'function' && !messages.some(({ role }) => role === 'tool')) {
    return callsTool(tool.function.name, valueFor(tool.function.parameters ?? {}, 'arguments', false));
  }
  if (format?.type === 'json_schema') return says(valueFor(format.json_schema.schema ?? {}, 'value', true));
  const inPrompt = String(messages[0]?.content).match(/JSON Schema:\n(.+)$/)?.[1];
  if (inPrompt) return says(valueFor(JSON.parse(inPrompt), 'value', true));
  return says('This is the answer of a stand-in model.');
}

export function standInModel(): ScriptedModel {
  return scriptedModel(answer);
}
