// The `use` setting: the application's own links, as one link of each chain.

import { invalid } from '../errors/expect.js';
import { isFields } from '../values/json.js';
import type { Link, ModelLink, ToolLink } from './call.js';
import { through } from './chain.js';
import type { Feature } from './feature.js';
import type { ModelReply, Reply } from './model.js';
import { completeReply } from './model.js';
import { keepingMarks } from './wording.js';

export interface LinkSettings {
  /**
   * Links for every model call and every tool call. Lists add up, the outermost first. A model link stands before
   * replay and the budget, so what it passes on is what is reserved, recorded and shown. A tool link stands before the
   * approval.
   */
  use?: readonly Link[];
}

declare module './settings.js' {
  interface ModelSettings extends LinkSettings {}
}

function checkLinks(links: readonly Link[], owner: string): void {
  const wanted = 'a list of links, such as [{ model: (call, next) => next(call) }]';
  if (!Array.isArray(links)) throw invalid(owner, 'use', wanted, links);
  for (const [index, link] of links.entries()) {
    const parts = [link?.model, link?.tool].filter((part) => part !== undefined);
    if (parts.length > 0 && parts.every((part) => typeof part === 'function')) continue;
    throw invalid(owner, `use[${index}]`, 'a link: { model }, { tool } or both, each (call, next) => …', link);
  }
}

/** What a link has passed on, with whatever it has dropped of Spancast's own. */
function passedOn<Call extends object>(call: Call, passed: Call): Call {
  if (!isFields(passed))
    throw invalid('A link in `use`', 'what it gives to next()', 'the call, or a copy of it', passed);
  return { ...call, ...passed };
}

function modelLink(link: Link): ModelLink {
  return async (call, next) => {
    let below: Reply | undefined;
    const given = await link.model?.(call, async (passed) => {
      const changed = passedOn(call, passed);
      below = await next({ ...changed, messages: keepingMarks(call.messages, changed.messages) });
      return below;
    });
    if (below && given === below) return below;
    // The provider's own forms of the reply would undo a change to it.
    const isChanged = below && (given?.text !== below.text || given.toolCalls !== below.toolCalls);
    const stale = isChanged && { raw: undefined, ...(given?.message === below?.message && { message: undefined }) };
    const reply = completeReply(stale && given ? { ...given, ...stale } : (given as ModelReply), 'A link in `use`');
    if (!below && reply.text) call.onText?.(reply.text);
    return reply;
  };
}

const toolLink =
  (link: Link): ToolLink =>
  (call, next) =>
    link.tool?.(call, (passed) => next(passedOn(call, passed)));

export const usersLinks: Feature = {
  options: { setting: { use: checkLinks } },
  model: (call, next) => through(call.settings.use?.filter(({ model }) => model).map(modelLink) ?? [], call, next),
  tool: (call, next) => through(call.settings.use?.filter(({ tool }) => tool).map(toolLink) ?? [], call, next),
};
