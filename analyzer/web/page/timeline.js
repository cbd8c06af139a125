// The ranks' timeline. Times are in ns since the start of the trace.
import {COLOURS} from './bars.js';
import {address, ask, changed, filtersOf, offline, pick} from './data.js';
import {button, html, legend, note, svg, tools} from './dom.js';
import {axes, cellImage, channels, mix, sensor} from './grid.js';
import {clamp, seconds, share, ticks} from './units.js';

/** @typedef {import('./data.js').Answer} Answer */
/** @typedef {import('./grid.js').Tick} Tick */

const LEVELS = 25;
const LEAST_WINDOW = 100;
const LANES = {x: 62, y: 6, width: 1130};
const OP_COLOURS = Object.values(COLOURS);

/** @param {string} letters @param {number} at */
const letterAt = (letters, at) => letters.charCodeAt(at) - 'A'.charCodeAt(0);

/** The common operations keep their colour in every window; the rest are grey.
 * @param {string} op */
function opColour(op) {
  const common = ['alltoallv', 'allreduce', 'alltoall', 'bcast', 'allgather', 'barrier', 'reduce'];
  const place = common.findIndex(name => op === name || op === `i${name}`);
  return place < 0 ? COLOURS.grey : OP_COLOURS[place];
}

/** @param {number} from @param {number} to @returns {Tick[]} */
function timeTicks(from, to) {
  const marks = ticks(from, to, 10);
  const digits = clamp(9 - Math.floor(Math.log10(marks[1] - marks[0] || 1)), 0, 9);
  return marks.map(at => [(at - from) / (to - from), (at / 1e9).toFixed(digits)]);
}

/** @param {Answer} lanes @param {number} from @param {number} to
 * @param {import('./data.js').Parameters} [rows] */
function windowLink({length}, from, to, rows = {}) {
  const span = Math.round(Math.min(Math.max(to - from, LEAST_WINDOW), length));
  const first = clamp(Math.round(from), 0, length - span);
  return changed({from: first, to: first + span, ...rows});
}

/** The whole run, with the window marked. @param {Answer} lanes */
function profile(lanes) {
  const box = {...LANES, height: 56};
  /** @type {Answer[]} */
  const parts = lanes.profile;
  const most = Math.max(...parts.map(part => part.time_share)) || 1;
  const pitch = box.width / parts.length;
  /** @param {string} key @param {string} fill */
  const area = (key, fill) =>
    svg('path', {
      fill,
      d: `M${box.x} ${box.y + box.height}${parts
        .map(part => `V${box.y + box.height * (1 - part[key] / most)}h${pitch}`)
        .join('')}V${box.y + box.height}z`,
    });
  const {length, from, to} = lanes;
  return html(
    'figure',
    {id: 'profile'},
    html(
      'figcaption',
      {},
      html('b', {}, "The whole run: share of the ranks' time"),
      html('span', {class: 'note'}, 'each call spread evenly over its duration'),
      legend('in collectives', COLOURS.sky),
      legend('of that, waiting', COLOURS.red),
    ),
    svg(
      'svg',
      {viewBox: '0 0 1210 86'},
      area('time_share', COLOURS.sky),
      area('wait_share', COLOURS.red),
      axes(box, '', timeTicks(0, length), '', [
        [0, share(most)],
        [1, '0'],
      ]),
      to - from < length &&
        svg('rect', {
          ...box,
          class: 'marquee',
          x: box.x + (box.width * from) / length,
          width: Math.max(1, (box.width * (to - from)) / length),
        }),
      sensor(box, {
        hover: ([x]) =>
          `${seconds((x * length) / 1e9)}: ${share(
            parts[Math.floor(x * parts.length)].time_share,
          )} in collectives`,
        ...(!offline && {
          drag: ([x0], [x1]) => location.assign(windowLink(lanes, x0 * length, x1 * length)),
          click: ([x]) =>
            location.assign(
              windowLink(lanes, x * length - (to - from) / 2, x * length + (to - from) / 2),
            ),
        }),
      }),
    ),
  );
}

/** @param {Answer} lanes @param {import('./grid.js').Spot} spot */
function laneCell({rows, ops, from, to, top, height, step}, [x, y]) {
  const row = Math.floor((y * height) / step);
  const columns = rows[row].busy.length;
  const column = Math.floor(x * columns);
  const [first, last] = [top + row * step, top + Math.min(row * step + step, height) - 1];
  return {
    ranks: first === last ? `${first}` : `${first}-${last}`,
    times: [column, column + 1].map(at => ((from + ((to - from) * at) / columns) / 1e9).toFixed(9)),
    busy: letterAt(rows[row].busy, column) / LEVELS,
    op: ops[letterAt(rows[row].op, column)],
  };
}

/** @param {Answer} lanes @param {import('./data.js').Parameters} filters */
function lanePicture(lanes, filters) {
  const {rows, from, to, top, height, step} = lanes;
  /** @type {string[]} */
  const ops = lanes.ops;
  const box = {...LANES, height: clamp(56 * height, 120, 440)};
  const white = channels('#ffffff');
  const shades = ops.map(op =>
    Array.from({length: LEVELS + 1}, (_, level) =>
      mix(white, channels(opColour(op)), 0.15 + (0.85 * level) / LEVELS),
    ),
  );
  /** @param {number} x @param {number} y */
  const colourAt = (x, y) => {
    const level = letterAt(rows[y].busy, x);
    return level ? shades[letterAt(rows[y].op, x)][level] : white;
  };
  const borders =
    height > 64
      ? []
      : Array.from(
          {length: height - 1},
          (_, i) => `M${box.x} ${box.y + (box.height * (i + 1)) / height}h${box.width}`,
        );
  return html(
    'figure',
    {id: 'lanes'},
    html(
      'figcaption',
      {},
      html('b', {}, 'Ranks in collectives'),
      ...[...ops].sort().map(op => legend(op, opColour(op))),
    ),
    svg(
      'svg',
      {viewBox: `0 0 1210 ${box.height + 48}`, role: 'img', 'aria-label': 'Timeline'},
      cellImage(box, rows[0].busy.length, rows.length, colourAt, [
        1,
        (rows.length * step) / height,
      ]),
      svg('path', {d: borders.join(''), stroke: '#fff', 'stroke-width': height > 16 ? 1 : 4}),
      axes(
        box,
        'seconds',
        timeTicks(from, to),
        'rank',
        ticks(top, top + height, 10).map(rank => [(rank - top + 0.5) / height, String(rank)]),
      ),
      sensor(box, {
        hover: spot => {
          const {ranks, times, busy, op} = laneCell(lanes, spot);
          return `rank ${ranks} at ${times[0]} s\n${
            busy ? `${op}: about ${Math.round(100 * busy)}% of the time` : 'in no collective'
          }`;
        },
        ...(!offline && {
          click: spot => {
            const {ranks, times} = laneCell(lanes, spot);
            location.assign(address('calls', {...filters, rank: ranks, time: times.join('-')}));
          },
          // A flat drag keeps the ranks.
          drag: ([x0, y0], [x1, y1]) =>
            location.assign(
              windowLink(
                lanes,
                from + x0 * (to - from),
                from + x1 * (to - from),
                (y1 - y0) * box.height < 12
                  ? {}
                  : {
                      top: top + Math.floor(y0 * height),
                      height: Math.floor(y1 * height) - Math.floor(y0 * height) + 1,
                    },
              ),
            ),
        }),
      }),
    ),
  );
}

/** @type {import('./summaries.js').View} */
export async function timeline(state) {
  const filters = filtersOf(state);
  const lanes = await ask('lanes', {...filters, ...pick(state, ['from', 'to', 'top', 'height'])});
  const {from, to, length} = lanes;
  const span = to - from;
  return [
    html('h1', {}, 'Timeline'),
    profile(lanes),
    lanePicture(lanes, filters),
    !offline &&
      tools(
        button('← Earlier', from > 0 && windowLink(lanes, from - span / 2, to - span / 2)),
        button('Later →', to < length && windowLink(lanes, from + span / 2, to + span / 2)),
        button('Zoom in', span > LEAST_WINDOW && windowLink(lanes, from + span / 4, to - span / 4)),
        button('Zoom out', span < length && windowLink(lanes, from - span / 2, to + span / 2)),
        button('All ranks', lanes.height < lanes.ranks && changed({top: '', height: ''})),
        button('Whole run', span < length && windowLink(lanes, 0, length)),
      ),
    note(
      'The paler a cell, the less of its time is spent in collectives.',
      !offline && ' Drag in either picture to zoom; click a cell to list its calls.',
    ),
  ];
}
