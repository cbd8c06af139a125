// The views that sum up many calls: overview, patterns and sites.
import {sizeBars} from './bars.js';
import {ask, changed, filtersOf, offline} from './data.js';
import {button, callLink, callsLink, columns, facts, html, note, section, table} from './dom.js';
import {bytes, classText, count, counted, plain, seconds, share, text} from './units.js';

/** @typedef {import('./data.js').Answer} Answer */
/** @typedef {import('./dom.js').Column} Column */
/** @typedef {(state: Record<string, string>) => Promise<import('./dom.js').Child[]>} View */

const LISTED_PATTERNS = 50; // `report` bundles this many

/** @type {Column[]} */
const COSTS = [
  ['calls', 'Calls', count],
  ['time_s', 'Time', seconds],
  ['time_share', 'Share', share],
  ['wait_s', 'Wait', seconds],
  ['bytes', 'Bytes', bytes, row => bytes(row.bytes || null)],
];

/** @param {string} title */
export const heading = title => html('h1', {}, title);

/** @param {Answer} answer */
export const clockNote = answer =>
  answer.clock_uncertainty_s !== 0 &&
  note(
    answer.clock_uncertainty_s
      ? `Clocks of different hosts agree to ${seconds(answer.clock_uncertainty_s)}.`
      : 'The trace does not say how well the clocks of different hosts agree.',
    answer.clock_excess_s > 0 &&
      ` Ranks leave calls before others that they depend on enter them, so the clocks of ` +
        `${answer.clock_suspects.join(', ')} may be off by ${seconds(answer.clock_excess_s)} or ` +
        `more${answer.clock_uncertainty_s ? '; the bound was widened for that' : ''}.`,
  );

/** @param {Answer} answer */
export const noMatchNote = answer => answer.no_call_matches && note('No call matches the filters.');

/** @param {Answer} finding @param {Answer} run */
const findingBox = (finding, run) =>
  html(
    'div',
    {class: 'finding'},
    html('p', {}, html('b', {}, finding.evidence)),
    html('p', {}, finding.next_step),
    note(
      finding.site && `At ${finding.site}. `,
      finding.saving_s !== null && `A fix would save ${seconds(finding.saving_s)}. `,
      finding.stake_s !== null &&
        `At stake: ${seconds(finding.stake_s)}, ${share(finding.share)} of the ranks' time. `,
      finding.op in run.operations &&
        !offline &&
        callsLink('Show the calls', {op: finding.op, sort: 'time'}),
    ),
  );

/** @param {Answer} run */
const endingSection = run =>
  section(
    'The run did not finish',
    table(
      'endings',
      [
        ['ranks', 'Ranks', text],
        ['ending', 'Ending', text],
        ['function', 'Last call', text],
        ['site', 'Site', text],
      ],
      run.endings,
    ),
    run.unfinished.length > 0 &&
      table(
        'unfinished',
        [
          ['call', 'Unfinished call', text, row => callLink(row.call)],
          ['site', 'Site', text],
          ['inside', 'Ranks inside', text],
          ['never_reached', 'Never reached it', text],
        ],
        run.unfinished,
      ),
  );

/** @type {View} */
export async function overview(state) {
  // With a threshold on the edge of a bin, the index has the answer and no matrix is read.
  const [run, sizes] = await Promise.all([
    ask('analyze', filtersOf(state)),
    ask('bins', {...filtersOf(state), threshold: 0}),
  ]);
  const operations = Object.entries(run.operations).map(([op, row]) => ({op, ...row}));
  /** @param {?number} part @param {?number} whole */
  const ratio = (part, whole) => share(part !== null && whole ? part / whole : null);
  return [
    heading(run.command ?? 'Overview'),
    note(run.mpi),
    facts({
      Ranks: count(run.ranks),
      Hosts: count(run.hosts),
      Duration: seconds(run.duration_s),
      Collectives: count(run.calls),
      "Of the ranks' time": ratio(run.time_s, run.rank_time_s),
      'Of that, waiting': ratio(run.wait_s, run.time_s),
      Bytes: bytes(run.bytes),
    }),
    noMatchNote(run),
    run.missed && note(`The trace is incomplete, because calls were missed: ${run.missed}`),
    run.note && note(run.note),
    clockNote(run),
    run.recorded_calls && note(`Only the calls numbered ${run.recorded_calls} were recorded.`),
    !run.per_peer_counts && note('Another tool wrote this trace, so it has no per-peer counts.'),
    run.endings.length > 0 && endingSection(run),
    section(
      'Findings',
      ...run.findings.map((/** @type {Answer} */ finding) => findingBox(finding, run)),
      !run.findings.length && note('None.'),
    ),
    columns(
      section(
        'Operations',
        table(
          'operations',
          [['op', 'Operation', text, row => callsLink(row.op, {op: row.op})], ...COSTS],
          operations,
        ),
      ),
      section('Message sizes', sizeBars(sizes.bins) ?? note('None.')),
      section(
        'Communicators',
        table(
          'communicators',
          [
            ['id', 'Communicator', text, row => callsLink(row.id, {comm: row.id})],
            ['name', 'Name', text],
            ['size', 'Ranks', count],
            ...COSTS.slice(0, 3),
          ],
          run.communicators,
          10,
        ),
      ),
      section(
        'Ranks that make others wait',
        table(
          'late',
          [
            ['rank', 'Rank', plain],
            ['host', 'Host', text],
            ['caused_wait_s', 'Caused', seconds],
            ['wait_share', 'Share', share],
            ['times_last', 'Times last', count],
          ],
          run.late_ranks,
          10,
        ),
      ),
    ),
  ];
}

/** @param {Answer} pattern */
function patternDetails(pattern) {
  /** @type {Column[]} */
  const degrees = [
    ['peers', 'Peers', count],
    ['ranks', 'Ranks with that many', count],
  ];
  return section(
    `Pattern ${pattern.id}: ${pattern.op} on ${counted(pattern.size, 'rank')}`,
    note(callsLink(counted(pattern.calls, 'call'), {pattern: pattern.id})),
    pattern.bins?.length > 0 &&
      columns(
        html(
          'div',
          {},
          sizeBars(pattern.bins),
          table(
            'bins',
            [
              ['from', 'From', bytes],
              ['to', 'Below', bytes],
              ['messages', 'Messages', count],
            ],
            pattern.bins,
          ),
        ),
        html(
          'div',
          {},
          section('Sending', table('sends', degrees, pattern.send_peers ?? [], 8)),
          section('Receiving', table('receives', degrees, pattern.recv_peers ?? [], 8)),
        ),
      ),
  );
}

/** @type {View} */
export async function patterns(state) {
  const limit = Number(state.limit) || LISTED_PATTERNS;
  const found = await ask('patterns', {...filtersOf(state), limit});
  /** @type {Answer[]} */
  const rows = found.patterns;
  const chosen = rows.find(row => row.id === state.id) ?? rows[0];
  return [
    heading(counted(found.total, 'pattern')),
    noMatchNote(found),
    table(
      'patterns',
      [
        ['id', 'Pattern', text, row => html('a', {href: changed({id: row.id})}, row.id)],
        ['op', 'Operation', text],
        ['size', 'Ranks', count],
        ['class', 'Class', text, classText],
        ...COSTS,
      ],
      rows,
      10,
    ),
    rows.length < found.total &&
      note(
        `These are the ${count(rows.length)} that take most time. `,
        !offline && button('List more', changed({limit: 4 * limit})),
      ),
    chosen && patternDetails(chosen),
    found.communicators.length > 1 &&
      section(
        'By communicator',
        table(
          'communicators',
          [
            ['id', 'Communicator', text],
            ['name', 'Name', text],
            ['size', 'Ranks', count],
            ['patterns', 'Patterns', count],
            ['calls', 'Calls', count],
            ['compared_with', 'Compared with', text],
            ['differences', 'Differences', text],
          ],
          found.communicators,
          10,
        ),
      ),
  ];
}

/** @type {View} */
export async function sites(state) {
  const found = await ask('sites', filtersOf(state));
  /** @param {Answer} row */
  const where = row =>
    row.collective && row.id !== null
      ? callsLink(text(row.site), {site: row.id, op: row.op})
      : text(row.site);
  return [
    heading('Call sites'),
    noMatchNote(found),
    table(
      'sites',
      [
        ['site', 'Site', text, where],
        ['op', 'Operation', text],
        ...COSTS,
        ['stack', 'Called from', text, row => row.stack?.slice(1).join(' ← ')],
      ],
      found.sites,
      50,
    ),
  ];
}
