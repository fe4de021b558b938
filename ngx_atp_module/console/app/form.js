// Fields made from a JSON Schema: the flat forms of MCP's elicitation, and personal settings.

import { h } from './dom.js';

/** @typedef {Record<string, any>} Schema */
/** @typedef {{node: HTMLElement, read: () => unknown}} Field `read` gives undefined if empty. */

/** @type {Record<string, string>} */
const INPUT_TYPES = { email: 'email', uri: 'url', date: 'date', 'date-time': 'datetime-local' };

/**
 * @param {Schema | null} schema
 * @returns {{nodes: HTMLElement[], values: () => Record<string, unknown>}}
 */
export function schemaFields(schema) {
  const fields = Object.entries(schema?.properties ?? {}).map(([name, property]) => ({
    name,
    preset: property?.default !== undefined,
    ...field(property?.title ?? name, property ?? {}, Boolean(schema?.required?.includes?.(name))),
  }));

  return {
    nodes: fields.map(({ node }) => node),
    // a field that is left out gets its default, and a null gets nothing
    values: () =>
      Object.fromEntries(
        fields.map(({ name, read, preset }) => [name, read() ?? (preset ? null : undefined)]),
      ),
  };
}

/**
 * @param {string} title
 * @param {Schema} schema
 * @param {boolean} required
 * @returns {Field}
 */
function field(title, schema, required) {
  const help = schema.description && h('small', 'muted', String(schema.description));

  if (schema.type === 'boolean') {
    const box = h('input', { type: 'checkbox', checked: schema.default === true });
    return { node: h('label', 'check', box, title, help), read: () => box.checked };
  }

  const label = h('span', {}, title, required && h('span', { ariaHidden: 'true' }, ' *'));
  const choices = choicesOf(schema.type === 'array' ? (schema.items ?? {}) : schema);

  if (schema.type === 'array' && choices) {
    const { nodes, read } = checkboxes(choices, schema, required);
    return { node: h('fieldset', 'field', h('legend', {}, label), ...nodes, help), read };
  }

  const { node, read } = choices ? select(choices, schema, required) : input(schema, required);
  return { node: h('label', 'field', label, node, help), read };
}

/** @typedef {{value: unknown, title: string}} Choice */

/**
 * @param {Schema} schema
 * @returns {Choice[] | null}
 */
function choicesOf(schema) {
  const titled = schema.oneOf ?? schema.anyOf;

  if (Array.isArray(titled) && titled.every((one) => one?.const !== undefined)) {
    return titled.map((one) => ({ value: one.const, title: String(one.title ?? one.const) }));
  }
  if (Array.isArray(schema.enum)) {
    return schema.enum.map((value, n) => ({ value, title: `${schema.enumNames?.[n] ?? value}` }));
  }
  return null;
}

/**
 * @param {Choice[]} choices
 * @param {Schema} schema
 * @param {boolean} required
 */
function checkboxes(choices, schema, required) {
  const defaults = [schema.default].flat();
  const boxes = choices.map(({ value }) =>
    h('input', { type: 'checkbox', checked: defaults.includes(value) }),
  );

  return {
    nodes: boxes.map((box, n) => h('label', 'check', box, choices[n].title)),
    read() {
      const values = choices.filter((_, n) => boxes[n].checked).map(({ value }) => value);
      return values.length || required ? values : undefined;
    },
  };
}

/**
 * @param {Choice[]} choices
 * @param {Schema} schema
 * @param {boolean} required
 * @returns {Field}
 */
function select(choices, schema, required) {
  const options = choices.map(({ value, title }, n) =>
    h('option', { value: String(n), selected: value === schema.default }, title),
  );
  const node = h('select', { required }, h('option', { value: '' }, 'Choose…'), ...options);
  return { node, read: () => choices[node.selectedIndex - 1]?.value };
}

/**
 * @param {Schema} schema
 * @param {boolean} required
 * @returns {Field}
 */
function input(schema, required) {
  // an input drops line breaks
  const lines = typeof schema.default === 'string' && schema.default.includes('\n');
  const node = h(lines && !schema.writeOnly ? 'textarea' : 'input', { required });
  const { minimum: min, maximum: max, minLength, maxLength } = schema;
  /** @type {(text: string) => unknown} */
  let parse = String;
  let initial = schema.default ?? '';

  node.autocomplete = 'off';
  for (const [name, limit] of Object.entries({ min, max, minLength, maxLength })) {
    if (typeof limit === 'number') node.setAttribute(name, String(limit));
  }

  if (node instanceof HTMLTextAreaElement) {
    node.rows = 4;
  } else if (schema.type === 'number' || schema.type === 'integer') {
    Object.assign(node, { type: 'number', step: schema.type === 'integer' ? '1' : 'any' });
    parse = Number;
  } else if (schema.type === 'object' || schema.type === 'array') {
    node.placeholder = 'JSON';
    parse = parseJson;
    initial &&= JSON.stringify(initial);
  } else {
    node.type = schema.writeOnly ? 'password' : (INPUT_TYPES[schema.format] ?? 'text');
    if (schema.format === 'date-time') {
      parse = (text) => new Date(text).toISOString();
      initial = localTime(new Date(initial));
    }
  }

  node.value = initial;
  return { node, read: () => (node.value === '' ? undefined : parse(node.value)) };
}

/** @param {string} text */
function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`This is not valid JSON: ${text.slice(0, 80)}`, { cause });
  }
}

/** @param {Date} date */
function localTime(date) {
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60000);
  return shifted.toJSON()?.slice(0, 'YYYY-MM-DDThh:mm'.length) ?? '';
}
