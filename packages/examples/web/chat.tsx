// The page of `npm run chat`. It imports nothing of Spancast's.
import { useChat } from '@ai-sdk/react';
import {
  DefaultChatTransport,
  getToolName,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  type UIMessage,
} from 'ai';
import { type ReactNode, type SyntheticEvent, useEffect, useRef, useState } from 'react';
import { createRoot } from 'react-dom/client';

type Message = UIMessage<{ agent?: string }>;

/** Undefined where an approval is past answering. */
type Approve = ((answer: { id: string; approved: boolean }) => unknown) | undefined;

const OUTCOMES: Readonly<Record<string, string>> = {
  'output-available': 'done',
  'output-error': 'failed',
  'output-denied': 'declined',
};

function Part({ part, approve }: { part: Message['parts'][number]; approve: Approve }): ReactNode {
  if (part.type === 'text') return !part.providerMetadata?.spancast?.withdrawn && <p>{part.text}</p>;
  if (part.type === 'file') return <img src={part.url} alt={part.filename ?? 'Attached'} />;
  if (!isToolUIPart(part)) return null;
  const name = getToolName(part);
  if (name.startsWith('transfer_to_')) return <small>Handed to {name.slice('transfer_to_'.length)}</small>;
  if (part.state !== 'approval-requested') return <small>{`${name}: ${OUTCOMES[part.state] ?? 'at work'}`}</small>;
  const { id } = part.approval;
  return (
    <fieldset disabled={!approve}>
      Refund order {(part.input as { order: string }).order}?
      <button type="button" onClick={() => approve?.({ id, approved: true })}>
        Approve
      </button>
      <button type="button" onClick={() => approve?.({ id, approved: false })}>
        Decline
      </button>
    </fieldset>
  );
}

function Chat({ tenant }: { tenant: string }): ReactNode {
  const { messages, sendMessage, addToolApprovalResponse, status, stop, error } = useChat<Message>({
    transport: new DefaultChatTransport({ api: '/api/chat', headers: { 'x-tenant': tenant } }),
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
  const isBusy = status === 'submitted' || status === 'streaming';
  const end = useRef<HTMLDivElement>(null);
  useEffect(() => void end.current?.scrollIntoView());

  function send(event: SyntheticEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [text, photo, chosen] = [String(form.get('text')).trim(), form.get('photo') as File, new DataTransfer()];
    if (photo.size > 0) chosen.items.add(photo);
    if (isBusy || (!text && photo.size === 0)) return;
    sendMessage({ text, files: chosen.files });
    event.currentTarget.reset();
  }

  return (
    <>
      <main aria-live="polite" aria-busy={isBusy}>
        {messages.length === 0 && (
          <small>Try “Where is order A17?”, then “Refund it”, or send a photo of a broken kettle.</small>
        )}
        {messages.map(
          ({ id, role, parts, metadata }) =>
            parts.length > 0 && (
              <article key={id} className={role}>
                {parts.map((part, index) => (
                  <Part
                    key={index}
                    part={part}
                    approve={id === messages.at(-1)?.id && !isBusy ? addToolApprovalResponse : undefined}
                  />
                ))}
                {metadata?.agent && <small className="agent">— {metadata.agent}</small>}
              </article>
            ),
        )}
        {error && <p role="alert">{error.message}</p>}
        <div ref={end} />
      </main>
      <form onSubmit={send}>
        <input name="text" aria-label="Message" placeholder="Message" autoComplete="off" />
        <input name="photo" aria-label="Photo" type="file" accept="image/png,image/jpeg,image/webp" />
        {isBusy ? (
          <button key="stop" type="button" onClick={stop}>
            Stop
          </button>
        ) : (
          <button key="send" type="submit">
            Send
          </button>
        )}
      </form>
    </>
  );
}

function App(): ReactNode {
  const [tenant, setTenant] = useState('acme');
  return (
    <>
      <header>
        <h1>Support</h1>
        <select aria-label="Shop" value={tenant} onChange={({ target }) => setTenant(target.value)}>
          <option value="acme">Acme</option>
          <option value="trial">Trial (a small budget)</option>
        </select>
      </header>
      <Chat key={tenant} tenant={tenant} />
    </>
  );
}

createRoot(document.getElementById('app') as HTMLElement).render(<App />);
