/** The host and port of a URL. Undefined for what is none. */
export function addressOf(baseURL: string | undefined): { address: string; port: number } | undefined {
  if (!baseURL || !URL.canParse(baseURL)) return undefined;
  const { hostname, port, protocol } = new URL(baseURL);
  return { address: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (protocol === 'http:' ? 80 : 443)) };
}
