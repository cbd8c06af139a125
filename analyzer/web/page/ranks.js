// The views that compare ranks: timing and hosts.
import {COLOURS, rankBars, timeBars} from './bars.js';
import {ask, filtersOf} from './data.js';
import {callLink, columns, facts, html, note, section, table} from './dom.js';
import {connectivity} from './links.js';
import {heatMap, heatOf} from './matrix.js';
import {clockNote, heading, noMatchNote} from './summaries.js';
import {bytes, count, counted, plain, rate, seconds, share, text} from './units.js';

/** @typedef {import('./data.js').Answer} Answer */
/** @typedef {import('./dom.js').Column} Column */
/** @typedef {import('./summaries.js').View} View */

/** @param {Answer} times */
function verdict(times) {
  if (times.culprit_rank !== null) return `It is mostly rank ${times.culprit_rank} that is late.`;
  if (times.culprit_host !== null) return `It is mostly host ${times.culprit_host} that is late.`;
  return times.culprit === 'changing' && 'Who is late keeps changing.';
}

/** @type {View} */
export async function timing(state) {
  const times = await ask('timing', filtersOf(state));
  const ranks = [...times.ranks].sort((a, b) => a.rank - b.rank);
  /** @param {string} key @param {string} label @returns {Column} */
  const percentile = (key, label) => [
    key,
    label,
    plain,
    row => (row.measure === 'bandwidth' ? rate : seconds)(row[key]),
  ];
  return [
    heading('Timing and stragglers'),
    html('p', {}, verdict(times)),
    facts({
      Calls: count(times.calls),
      'Time, summed over ranks': seconds(times.time_s),
      Wait: seconds(times.wait_s),
      Overlap: seconds(times.overlap_s),
      Transfer: seconds(times.transfer_s),
    }),
    noMatchNote(times),
    clockNote(times),
    columns(
      rankBars(ranks, 'Waiting caused', seconds, ['caused_wait_s', 'caused', COLOURS.red]),
      timeBars(ranks),
      rankBars(ranks, 'Mean lateness', seconds, ['mean_lateness_s', 'lateness', COLOURS.purple]),
      rankBars(ranks, 'Bandwidth', rate, ['bandwidth', 'bandwidth', COLOURS.green]),
    ),
    section(
      'Ranks, by the waiting that they cause',
      table(
        'ranks',
        [
          ['rank', 'Rank', plain],
          ['host', 'Host', text],
          ['caused_wait_s', 'Caused', seconds],
          ['times_last', 'Times last', count],
          ['mean_lateness_s', 'Mean lateness', seconds],
          ['time_s', 'Time', seconds],
          ['wait_s', 'Wait', seconds],
          ['transfer_s', 'Transfer', seconds],
          ['bandwidth', 'Bandwidth', rate],
        ],
        times.ranks,
        10,
      ),
    ),
    columns(
      section(
        'Most imbalanced calls',
        table(
          'imbalanced',
          [
            ['id', 'Call', text, row => callLink(row.id)],
            ['wait_s', 'Wait', seconds],
            ['lateness_s', 'Lateness', seconds],
            ['last_rank', 'Last rank', plain],
          ],
          times.imbalanced_calls ?? [],
        ),
      ),
      section(
        'Percentiles',
        table(
          'percentiles',
          [
            ['measure', 'Measure', text],
            ['per', 'Per', text],
            percentile('p50', 'Median'),
            percentile('p90', '90%'),
            percentile('p99', '99%'),
          ],
          times.percentiles ?? [],
        ),
      ),
    ),
  ];
}

/** @type {View} */
export async function hosts(state) {
  const placed = await ask('hosts', filtersOf(state));
  /** @type {Column[]} */
  const moved = [
    ['sent_bytes', 'Sent', bytes],
    ['received_bytes', 'Received', bytes],
  ];
  const traffic = Object.entries(placed.traffic).map(([key, row]) => ({
    distance: key.replaceAll('_', ' ').replace('numa', 'NUMA'),
    ...row,
  }));
  const [unbound, sharing] = [placed.unbound_ranks.length, placed.ranks_sharing_a_core.length];
  return [
    heading(counted(placed.hosts.length, 'host')),
    noMatchNote(placed),
    clockNote(placed),
    unbound > 0 && note(`Not bound to a core: ${counted(unbound, 'rank')}.`),
    sharing > 0 && note(`Sharing a core: ${counted(sharing, 'rank')}.`),
    columns(
      placed.matrix?.length > 1 &&
        heatMap(heatOf(placed.matrix, state), {noun: 'host', label: String}, true),
      html(
        'div',
        {},
        section(
          'Traffic',
          table(
            'traffic',
            [
              ['distance', 'Distance', text],
              ['bytes', 'Bytes', bytes],
              ['share', 'Share', share],
            ],
            traffic,
          ),
        ),
        section(
          'Hosts',
          table(
            'hosts',
            [
              ['number', 'Number', plain],
              ['host', 'Host', text],
              ['ranks', 'Ranks', text],
              ...moved,
            ],
            placed.hosts,
            10,
          ),
        ),
      ),
    ),
    connectivity(placed.connectivity),
    section(
      'Ranks',
      table(
        'ranks',
        [
          ['rank', 'Rank', plain],
          ['host', 'Host', text],
          ['pid', 'PID', plain],
          ['numa_nodes', 'NUMA', text],
          ['cores', 'Cores', text],
          ['binding', 'Binding', text],
          ...moved,
          ['clock_offset_s', 'Clock offset', seconds],
        ],
        placed.ranks,
      ),
    ),
  ];
}
