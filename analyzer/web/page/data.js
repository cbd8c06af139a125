// Links, and answers: from the server, or from the file that `collscope report` wrote.

/** @typedef {Record<string, string | number | undefined>} Parameters */
/** @typedef {Record<string, any>} Answer A command's JSON, or one row of it. */
/** @typedef {{view: string, state: Record<string, string>}} Route */

export const FILTERS = {
  op: ['Operation', 'alltoallv'],
  comm: ['Communicator', 'world'],
  site: ['Site', 'name or number'],
  pattern: ['Pattern or class', 'N->M'],
  rank: ['Ranks', '0-3,8'],
  calls: ['Call numbers', '0-99'],
  time: ['Seconds', '1.5-2'],
};

/** Sorted, and without empty values. @param {Parameters} parameters */
function queryOf(parameters) {
  const query = new URLSearchParams();
  for (const name of Object.keys(parameters).sort()) {
    if ((parameters[name] ?? '') !== '') query.set(name, String(parameters[name]));
  }
  return query.size === 0 ? '' : `?${query.toString().replaceAll('%3A', ':')}`;
}

/** @param {string} view @param {Parameters} [state] */
export const address = (view, state = {}) => `#${view}${queryOf(state)}`;

/** @returns {Route} */
export function route() {
  const [view, ...query] = location.hash.slice(1).split('?');
  return {
    view: view || 'overview',
    state: Object.fromEntries(new URLSearchParams(query.join('?'))),
  };
}

/** The present view's address with some of its state changed. @param {Parameters} changes */
export const changed = changes => address(route().view, {...route().state, ...changes});

/** @param {Parameters} state @param {string[]} names @returns {Parameters} */
export const pick = (state, names) => Object.fromEntries(names.map(name => [name, state[name]]));

/** @param {Parameters} state */
export const filtersOf = state => pick(state, Object.keys(FILTERS));

/** @type {[string, Parameters, string][]} */
const bundle = [...document.querySelectorAll('script.answer')].map(element =>
  JSON.parse(element.textContent ?? ''),
);
const bundled = new Map(bundle.map(([name, given, packed]) => [name + queryOf(given), packed]));

export const offline = bundle.length > 0;
export const bundledCalls = bundle
  .filter(([name]) => name === 'show')
  .map(([, given]) => String(given.call));

/** @param {string} question @returns {Promise<Answer>} */
async function unpack(question) {
  const packed = bundled.get(question);
  if (!packed) throw new Error("This file does not hold that. 'collscope serve' shows everything.");
  const deflated = new Blob([Uint8Array.from(atob(packed), letter => letter.charCodeAt(0))]);
  return new Response(deflated.stream().pipeThrough(new DecompressionStream('deflate'))).json();
}

/** @param {string} question @returns {Promise<Answer>} */
async function request(question) {
  const response = await fetch(`api/${question}`).catch(() => {
    throw new Error("The server does not answer. Are 'collscope serve' and the tunnel running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const MOST_REMEMBERED = 24;
/** @type {Map<string, Promise<Answer>>} */
const remembered = new Map();

/** @param {string} command @param {Parameters} [parameters] */
export function ask(command, parameters = {}) {
  const question = command + queryOf(parameters);
  const answer = remembered.get(question) ?? (offline ? unpack : request)(question);
  remembered.delete(question);
  remembered.set(question, answer);
  answer.catch(() => remembered.delete(question));
  if (remembered.size > MOST_REMEMBERED) remembered.delete([...remembered.keys()][0]);
  return answer;
}

/** All about a call but its matrix. @param {string} call */
export const askCall = call => ask('show', {call, 'no-matrix': 1});
