// The `use` setting: the application's own links, as one link of each chain.

import { expectKnown, invalid } from '../errors/expect.js';
import { reportFault } from '../scope/faults.js';
import { isFields } from '../values/json.js';
import type { Link, ModelCall, ModelLink, NextModel, ToolLink } from './call.js';
import { newProgress } from './call.js';
import { chained } from './chain.js';
import type { Feature } from './feature.js';
import type { ModelReply, Reply } from './model.js';
import { completeReply, isModel } from './model.js';
import { toolsIn, withToolsLeft } from './own-tools.js';
import { keepingMarks } from './wording.js';

export interface LinkSettings {
  /**
   * Links for every model call and every tool call. Lists add up, the outermost first. A model link stands before
   * replay and the budget, so the request that it passes on is the one that is reserved, recorded and shown. A tool
   * link stands before the approval. The run's input and the tools' data are recorded as they came.
   *
   * Links apply to streams and to an instrumented client's calls too. There a model link can take any tool out of
   * `call.tools`, and the model is not offered it. A tool link sees your own loop's calls of a Spancast tool, once a tool
   * of that name has been offered. If the link is `async`, so is the tool's result. No link sees another library's tool run.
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
export function passedOn<Call extends object>(call: Call, passed: Call): Call {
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

function throughLinks(call: ModelCall, next: NextModel, links: readonly Link[]): Promise<Reply> {
  const own = links.filter(({ model }) => model).map(modelLink);
  const tools = call.params?.direct ? toolsIn(call.params) : [];
  if (tools.length === 0) return chained(own, next)(call);
  // The links see the tools of an application's own call as they see those of any call.
  const writtenBack: NextModel = (passed) =>
    next({ ...passed, tools: undefined, params: withToolsLeft(passed.params, tools, passed.tools) });
  return chained(own, writtenBack)({ ...call, tools });
}

export const usersLinks: Feature = {
  options: { setting: { use: checkLinks } },
  model: (call, next) => (call.settings.use ? throughLinks(call, next, call.settings.use) : next(call)),
  tool: (call, next) => chained(call.settings.use?.filter(({ tool }) => tool).map(toolLink) ?? [], next)(call),
};
