// OpenAI's rules for strict mode, written apart from the code that has to meet them.
const BANNED = [
  'oneOf',
  'allOf',
  'not',
  'if',
  'prefixItems',
  'propertyNames',
  'patternProperties',
  'uniqueItems',
  'default',
];

function faultIn(node, root, path) {
  const banned = BANNED.find((key) => key in node);
  if (banned) return `${path}: '${banned}' is not permitted`;
  if (node.$ref) {
    if (Object.keys(node).length > 1) return `${path}: $ref cannot have keywords`;
    return node.$ref === '#' || root.$defs?.[node.$ref.replace('#/$defs/', '')] ? undefined : `${path}: bad $ref`;
  }
  if (!node.type && !node.anyOf) return `${path}: schema must have a 'type' key`;
  const types = [node.type].flat();
  if (types.includes('array') && !node.items) return `${path}: array schema missing items`;
  if (types.includes('object')) {
    if (node.additionalProperties !== false) return `${path}: 'additionalProperties' must be false`;
    const missing = Object.keys(node.properties).find((key) => !node.required?.includes(key));
    if (missing !== undefined) return `${path}: 'required' is missing '${missing}'`;
  }
  const inner = [node.properties, node.$defs, node.anyOf, node.items && { items: node.items }];
  return inner
    .flatMap((group) => Object.entries(group ?? {}))
    .map(([key, child]) => faultIn(child, root, `${path}.${key}`))
    .find(Boolean);
}

export function strictFault(schema) {
  return schema.type !== 'object' || schema.anyOf ? "the root must be of type 'object'" : faultIn(schema, schema, '#');
}

/** `value` as a model writes it under `node`: with null for each field that is required and that it lacks. */
export function filled(value, node, root = node) {
  if (node?.$ref) return filled(value, root.$defs[node.$ref.replace('#/$defs/', '')], root);
  if (!node || typeof value !== 'object' || value === null) return value;
  if (node.anyOf)
    return filled(
      value,
      node.anyOf.find((branch) => suits(value, branch, root)),
      root,
    );
  if (Array.isArray(value)) return value.map((item) => filled(item, node.items, root));
  if (!node.properties) return value;
  return Object.fromEntries(
    Object.entries(node.properties).map(([key, field]) => [
      key,
      Object.hasOwn(value, key) ? filled(value[key], field, root) : null,
    ]),
  );
}

function suits(value, node, root) {
  if (node.$ref) return suits(value, root.$defs[node.$ref.replace('#/$defs/', '')], root);
  if (node.anyOf) return node.anyOf.some((branch) => suits(value, branch, root));
  if (Array.isArray(value)) return node.type === 'array';
  const fields = node.properties;
  return (
    fields &&
    Object.entries(value).every(
      ([key, item]) => fields[key] && (!('const' in fields[key]) || fields[key].const === item),
    )
  );
}
