import { remembered } from './bounded-map.js';

/** The host and port of a URL. Undefined for what is none. */
export const addressOf = remembered((baseURL): { readonly address: string; readonly port: number } | undefined => {
  if (!URL.canParse(baseURL)) return undefined;
  const { hostname, port, protocol } = new URL(baseURL);
  return { address: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (protocol === 'http:' ? 80 : 443)) };
});
