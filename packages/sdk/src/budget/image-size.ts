// The size of an inline image, from its header. The library is loaded only when one is asked for.
import { reportFault } from '../scope/faults.js';

export interface ImageSize {
  readonly width: number;
  readonly height: number;
}

/** Of base64. A JPEG's size stands after its thumbnail and colour profile. */
const HEAD_LENGTH = 1_000_000;
/** Others can hold several images, and their header may give a tile's size. */
const SINGLE = ['png', 'jpeg', 'gif', 'webp'];

/** Nothing for an image that is sent by URL, or whose header cannot be read. */
export async function sizeOfImage(url: unknown): Promise<ImageSize | undefined> {
  if (typeof url !== 'string' || !url.startsWith('data:')) return undefined;
  const head = Buffer.from(url.slice(url.indexOf(',') + 1, HEAD_LENGTH), 'base64');
  try {
    const size = (await import('image-dimensions')).imageDimensionsFromData(head);
    return size && SINGLE.includes(size.type) && size.width * size.height > 0 ? size : undefined;
  } catch (error) {
    reportFault(error, "reading an image's size");
    return undefined;
  }
}
