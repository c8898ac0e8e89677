// The `use` setting: the application's own links, as one link of each chain.

import { expectKnown, invalid } from '../errors/expect.js';
import { reportFault } from '../scope/faults.js';
import { isFields } from '../values/json.js';
import type { Link, ModelLink, ToolLink } from './call.js';
import { newProgress } from './call.js';
import { chained } from './chain.js';
import type { Feature } from './feature.js';
import type { ModelReply, Reply } from './model.js';
import { completeReply, isModel } from './model.js';
import { keepingMarks } from './wording.js';

export interface LinkSettings {
  /**
   * Links for every model call and every tool call. Lists add up, the outermost first. A model link stands before
   * replay and the budget, so the request that it passes on is the one that is reserved, recorded and shown. A tool
   * link stands before the approval. Links apply to streams and to an instrumented client's calls too. The run's input
   * and the tools' data are recorded as they came.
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
    if (parts.length === 0 || parts.some((part) => typeof part !== 'function')) {
      throw invalid(owner, `use[${index}]`, 'a link: { model }, { tool } or both, each (call, next) => …', link);
    }
    // A misspelt allow-list would let everything through. An instance of a class may keep state of its own.
    if (link.constructor === Object) expectKnown(`${owner}: use[${index}]`, link, ['model', 'tool']);
  }
}

const OWNER = 'A link in `use`';

/** What a link has passed on, with whatever it has dropped of Spancast's own. */
function passedOn<Call extends object>(call: Call, passed: Call): Call {
  if (!isFields(passed)) throw invalid(OWNER, 'what it gives to next()', 'the call, or a copy of it', passed);
  return { ...call, ...passed };
}

/** The reply that a link has given, in place of the one from `below` if there is one. */
function replyOf(given: ModelReply | undefined, below: Reply | undefined): Reply {
  if (below && given === below) return below;
  // The provider's own forms of the reply would undo a change to it.
  const isChanged = below && (given?.text !== below.text || given.toolCalls !== below.toolCalls);
  const stale = isChanged && { raw: undefined, ...(given?.message === below?.message && { message: undefined }) };
  return completeReply(stale && given ? { ...given, ...stale } : (given as ModelReply), OWNER);
}

/** The links that have changed a reply's text. What has been streamed cannot be changed, so they get theirs whole. */
const rewriters = new WeakSet<Link>();

function noteRewrite(link: Link, wasStreamed: boolean): void {
  rewriters.add(link);
  const message =
    'It changed a reply that had been streamed already. Pass on `onText: undefined` to hold the text back.';
  if (wasStreamed) reportFault(new Error(message), OWNER);
}

function modelLink(link: Link): ModelLink {
  return async (outer, next) => {
    let below: Reply | undefined;
    let [calls, hasSpoken, wasPassedOn] = [0, false, false];
    const onText = (delta: string): void => {
      hasSpoken = true;
      outer.progress.delivered = true;
      outer.onText?.(delta);
    };
    const call = { ...outer, onText: outer.onText && onText };
    const given = await link.model?.(call, async (passed) => {
      const changed = passedOn(call, passed);
      if (!isModel(changed.model))
        throw invalid(OWNER, "the call's model", 'a Model: { name, generate }', changed.model);
      // Each further call is charged and recorded by itself.
      const progress = calls++ === 0 ? call.progress : newProgress();
      for (const { name } of call.tools ?? []) {
        if (!changed.tools?.some((tool) => tool.name === name)) call.hiddenTools.push(name);
      }
      const isHeld = changed.onText === onText && rewriters.has(link) && !call.outlet;
      const messages = keepingMarks(call.messages, changed.messages);
      below = await next({ ...changed, progress, messages, onText: isHeld ? undefined : changed.onText });
      wasPassedOn = changed.onText === onText && hasSpoken;
      return below;
    });
    const reply = replyOf(given, below);
    if (below && reply.text !== below.text) noteRewrite(link, wasPassedOn);
    if (!hasSpoken && reply.text) outer.onText?.(reply.text);
    return reply;
  };
}

const toolLink =
  (link: Link): ToolLink =>
  async (call, next) =>
    link.tool?.(call, async (passed) => next(passedOn(call, passed)));

export const usersLinks: Feature = {
  options: { setting: { use: checkLinks } },
  model: (call, next) =>
    call.settings.use ? chained(call.settings.use.filter(({ model }) => model).map(modelLink), next)(call) : next(call),
  tool: (call, next) => chained(call.settings.use?.filter(({ tool }) => tool).map(toolLink) ?? [], next)(call),
};
