// What stands in the place of an answer: nothing yet, nothing at all, or an error.
import type { ComponentChildren, VNode } from 'preact';
import type { Answer } from '../api.js';
import { printable } from '../wording.js';
import { Icon, type IconName } from './icon.js';

export function Empty(props: { icon: IconName; title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

export function Problem({ text }: { text: string }): VNode {
  return (
    <p class="problem" role="alert">
      <Icon name="alert" />
      <span>{printable(text)}</span>
    </p>
  );
}

/** An error after an answer leaves that in view. */
export function Awaited<Data>(props: { answer: Answer<Data>; children: (data: Data) => ComponentChildren }): VNode {
  const { data, error, reload } = props.answer;
  if (data !== undefined) {
    return (
      <>
        {error !== undefined && <Problem text={error} />}
        {props.children(data)}
      </>
    );
  }
  if (error === undefined) {
    return (
      <div class="loading" role="status" aria-label="Loading">
        {[1, 2, 3, 4, 5, 6].map((line) => (
          <i key={line} />
        ))}
      </div>
    );
  }
  return (
    <Empty icon="alert" title="That could not be loaded">
      <p role="alert">{printable(error)}</p>
      <button type="button" class="button" onClick={reload}>
        Try again
      </button>
    </Empty>
  );
}
