/** The status of a receiver that does not take the request's encoding. */
export const UNSUPPORTED_MEDIA = 415;

export function refusalStatus(error: unknown): number | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'number' ? code : undefined;
}

/** Which of OTLP's two encodings a receiver takes. Some take only one: Phoenix wants protobuf. */
export class Encoding {
  constructor(public protobuf: boolean) {}

  /** After a 415, sends again in the other encoding, and keeps to that. */
  async send<T>(post: (protobuf: boolean) => Promise<T>): Promise<T> {
    const tried = this.protobuf;
    try {
      return await post(tried);
    } catch (error) {
      if (refusalStatus(error) !== UNSUPPORTED_MEDIA) throw error;
      this.protobuf = !tried;
      return post(!tried);
    }
  }
}
