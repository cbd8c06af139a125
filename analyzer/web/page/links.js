// The connectivity map that `run --connectivity` stores.
import {columns, html, note, plainTable, section, table} from './dom.js';
import {count, counted, rate, seconds, text} from './units.js';

/** @typedef {import('./data.js').Answer} Answer */
/** @typedef {import('./dom.js').Column} Column */

const MOST_GRID_HOSTS = 36;

/** @type {Column[]} */
const LINK_COLUMNS = [
  ['transport', 'Transport', text],
  ['evidence', 'Evidence', text],
  ['library_name', "MPI's name", text],
  ['latency_s', 'Latency', seconds],
  ['bytes_per_s', 'Bandwidth', rate],
];

/** Hosts are numbered across the top, and a star marks an odd link. @param {Answer} map */
function transportGrid(map) {
  /** @type {Answer[]} */
  const rows = map.hosts.map((/** @type {string} */ host, /** @type {number} */ a) => ({
    host: `${a} ${host}`,
  }));
  for (const {a, b, transport, odd} of map.links) {
    rows[a][b] = rows[b][a] = transport + (odd ? '*' : '');
  }
  /** @type {Column[]} */
  const across = rows.map((_, b) => [String(b), String(b), text]);
  return html(
    'div',
    {class: 'table', id: 'transports'},
    plainTable([['host', 'Host', text], ...across], rows, ([, label]) => label),
  );
}

/** @param {Answer} map */
function oddLinks(map) {
  if (!map.odd_count) return [note('No odd links.')];
  return [
    ...map.odd.map((/** @type {Answer} */ odd) => html('p', {class: 'finding'}, `* ${odd.text}`)),
    map.odd_count > map.odd.length && note(`And ${count(map.odd_count - map.odd.length)} more.`),
  ];
}

/** @param {Answer | undefined} map */
export const connectivity = map =>
  map &&
  section(
    `Connectivity (${map.library})`,
    map.pairs_probed < map.pairs &&
      note(`A sample: ${count(map.pairs_probed)} of ${counted(map.pairs, 'pair')} of hosts.`),
    ...oddLinks(map),
    columns(
      map.host_count <= MOST_GRID_HOSTS && transportGrid(map),
      table(
        'kinds',
        [
          ['inside', 'Where', text, row => (row.inside ? 'inside hosts' : 'between hosts')],
          ['links', 'Links', count],
          ...LINK_COLUMNS,
        ],
        map.kinds,
      ),
    ),
    table(
      'links',
      [['host_a', 'Host', text], ['host_b', 'Peer', text], ...LINK_COLUMNS, ['odd', 'Odd', text]],
      map.links,
      10,
    ),
  );
