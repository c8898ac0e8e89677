/** How servers say that a request does not fit into the model's window. */
export const TOO_LONG =
  /context.(length|size|window|limit)|(prompt|input) is too long|maximum number of tokens|too many (input )?tokens|`inputs` (tokens|must have less)/i;
