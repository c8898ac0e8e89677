// The designer waits for a price, and the buyer for a design. The second request is refused at once, and the buyer goes on.
import { Agent, ask, DeadlockError, type Envelope, type Mail, network, Role, roles } from 'spancast';

@Agent({ name: 'workshop' })
class Workshop {
  @Role('You design furniture. Propose a design that suits the materials, in one sentence.')
  async designer({ body }: Envelope<string>, mail: Mail): Promise<string> {
    const materials = await mail.request<string>('buyer', `The job: ${body} Which wood can we afford?`);
    return ask(`${body}\nThe buyer says: ${materials}`);
  }

  @Role('You buy materials. Answer in one sentence.')
  async buyer({ body }: Envelope<string>, mail: Mail): Promise<string> {
    const size = await mail.request<string>('designer', 'How large is the design?').catch((error: unknown) => {
      if (!(error instanceof DeadlockError)) throw error;
      return `not known (${error.cycle.join(' waits for ')}), so assume the usual size`;
    });
    return ask(`The size is ${size}.\n${body}`);
  }
}

const { designer, buyer } = roles(new Workshop());

export const input = 'Design a bookshelf for under $100.';

export const team = network({ name: 'workshop', agents: { designer, buyer }, start: 'designer' });
