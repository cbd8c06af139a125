// The list of calls. The server sorts and filters it, and sends one page.
import {FILTERS, ask, askCall, bundledCalls, changed, pick} from './data.js';
import {button, callLink, html, note, pager, plainTable, table, tools} from './dom.js';
import {noMatchNote} from './summaries.js';
import {bytes, classText, count, counted, plain, seconds, stamp, text} from './units.js';

/** @typedef {import('./data.js').Answer} Answer */

const PAGE_CALLS = 50;
const LIST_STATE = [...Object.keys(FILTERS), 'sort', 'reverse'];

/** The closest first. */
const RELATIONS = ['identical', 'same structure', 'same pattern', 'unknown', 'different'];

/** The values of --sort, by column. @type {Record<string, string>} */
const SORTS = {
  id: 'id',
  start_s: 'start',
  duration_s: 'duration',
  time_s: 'time',
  wait_s: 'wait',
  lateness_s: 'lateness',
  bytes: 'bytes',
};

/** The bytes of a call's matrix or of its reduction; null where they are unknown.
 * @param {Answer} call */
const volumeOf = call =>
  call.bytes === null || call.reduced_bytes === null ? null : call.bytes + call.reduced_bytes;

/** @type {import('./dom.js').Column[]} */
const CALL_COLUMNS = [
  ['size', 'Ranks', count],
  ['start_s', 'Start', stamp],
  ['duration_s', 'Duration', seconds],
  ['time_s', 'Time', seconds],
  ['wait_s', 'Wait', seconds],
  ['bytes', 'Bytes', bytes, row => bytes(volumeOf(row))],
  ['class', 'Class', text, classText],
  ['site', 'Site', text],
];

/** What decides a list's contents and order. @param {import('./data.js').Parameters} state */
export const listState = state => pick(state, LIST_STATE);

/** Whether a list such as "world:bcast:0-4,9 world:scan:1" has the call.
 * @param {string} list @param {Answer} call */
function lists(list, call) {
  const series = call.id.slice(0, call.id.lastIndexOf(':') + 1);
  const ranges = list
    .split(' ')
    .find(item => item.startsWith(series))
    ?.slice(series.length);
  return ranges?.split(',').some(range => {
    const [first, last = first] = range.split('-').map(Number);
    return first <= call.number && call.number <= last;
  });
}

/** Each row's closest relation to a selected call. Only the numbers on this page are asked for.
 * @param {string[]} selected @param {Answer[]} rows */
async function relationsTo(selected, rows) {
  const numbers = [...new Set(rows.map(row => row.number))].join(',');
  const answers = await Promise.all(selected.map(call => ask('compare', {call, calls: numbers})));
  const groups = answers.flatMap(answer => answer.groups);
  return new Map(
    rows.map(row => [
      row.id,
      selected.includes(row.id)
        ? 'selected'
        : RELATIONS.find(relation =>
            groups.some(group => group.relation === relation && lists(group.call_ids, row)),
          ),
    ]),
  );
}

/** @param {Record<string, string>} state @param {import('./dom.js').Column} column */
function sortHeading({sort = 'start', reverse}, [key, label]) {
  const own = SORTS[key];
  if (!own) return label;
  const rising = ['id', 'start'].includes(own) === !reverse;
  return html(
    'a',
    {href: changed({sort: own, reverse: own === sort && !reverse ? 1 : '', skip: ''})},
    label,
    own === sort && (rising ? ' ▲' : ' ▼'),
  );
}

/** @type {import('./summaries.js').View} */
export async function callList(state) {
  const skip = Number(state.skip) || 0;
  const found = await ask('calls', {...listState(state), skip, limit: PAGE_CALLS});
  /** @type {Answer[]} */
  const rows = found.calls;
  const selected = state.selected?.split(' ').filter(Boolean) ?? [];
  const relations = await relationsTo(selected, rows);
  /** @param {Answer} row */
  const checkbox = ({id}) =>
    html('input', {
      type: 'checkbox',
      checked: selected.includes(id),
      'aria-label': `Select ${id}`,
      change: () =>
        location.assign(
          changed({
            selected: (selected.includes(id)
              ? selected.filter(o => o !== id)
              : [...selected, id]
            ).join(' '),
          }),
        ),
    });
  /** @type {import('./dom.js').Column[]} */
  const layout = [
    ['selected', '', text, checkbox],
    [
      'id',
      'Call',
      text,
      row => callLink(row.id, {...listState(state), at: skip + rows.indexOf(row)}),
    ],
    ...CALL_COLUMNS.slice(0, 5),
    ['lateness_s', 'Lateness', seconds],
    ['last_rank', 'Last', plain],
    ...CALL_COLUMNS.slice(5),
  ];
  if (selected.length)
    layout.splice(2, 0, ['relation', 'Matrix', text, row => relations.get(row.id)]);
  /** @param {Answer} row */
  const rowClass = row => {
    const relation = relations.get(row.id) ?? 'unknown';
    return {selected: 'selected', identical: '', unknown: ''}[relation] ?? 'differs';
  };
  return [
    html('h1', {}, counted(found.total, 'call')),
    noMatchNote(found),
    selected.length
      ? tools(
          `Highlighted calls differ from ${selected.join(' and from ')}.`,
          button('Clear the selection', changed({selected: ''})),
        )
      : note('Select calls to highlight those that differ from them.'),
    pager('skip', skip, PAGE_CALLS, found.total),
    html(
      'div',
      {class: 'table', id: 'calls'},
      plainTable(layout, rows, column => sortHeading(state, column), rowClass),
    ),
  ];
}

/** The calls that a report holds. @type {import('./summaries.js').View} */
export async function bundledList() {
  return [
    html('h1', {}, 'The most important calls'),
    note('Those with the most waiting, time and bytes, and the longest of each pattern.'),
    table(
      'calls',
      [['id', 'Call', text, row => callLink(row.id)], ...CALL_COLUMNS],
      await Promise.all(bundledCalls.map(askCall)),
      PAGE_CALLS,
    ),
  ];
}
