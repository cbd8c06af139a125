// Bar charts. Where several values share a bar, it shows the largest.
import {html, legend, svg, tip} from './dom.js';
import {bytes, count, rate, roundStep, seconds, ticks} from './units.js';

/** Okabe and Ito's colours, which stay apart with any colour blindness. */
export const COLOURS = {
  blue: '#0072b2',
  orange: '#e69f00',
  green: '#009e73',
  purple: '#cc79a7',
  sky: '#56b4e9',
  red: '#d55e00',
  yellow: '#f0e442',
  grey: '#777777',
};

/** @typedef {object} Chart
 * @property {string} title
 * @property {import('./units.js').Unit} unit
 * @property {{name: string, colour: string, values: (number | null)[]}[]} series stacked
 * @property {(place: number) => string} tick
 * @property {(place: number) => string} name
 * @property {string} [axis]
 * @property {number} [width]
 * @property {number} [height] */

const BAR_MARGIN = {left: 76, right: 16, top: 10, bottom: 20};

/** The height of the axis: two round steps. @param {number} most @param {Chart['unit']} unit */
function axisTop(most, unit) {
  if (unit === bytes || unit === rate) return 2 ** Math.ceil(Math.log2(Math.max(most, 2)));
  return 2 * roundStep(Math.max(most / 2, unit === count ? 1 : 1e-9));
}

/** The place of the largest total in each of at most `most` groups.
 * @param {number[]} totals @param {number} most */
function peaks(totals, most) {
  const step = Math.ceil(totals.length / most);
  /** @type {number[]} */
  const places = [];
  totals.forEach((total, place) => {
    const group = Math.floor(place / step);
    if (place % step === 0 || total > totals[places[group]]) places[group] = place;
  });
  return places;
}

/** @param {Chart} chart */
export function bars({title, unit, series, tick, name, axis, width = 600, height = 84}) {
  const {left, right, top, bottom} = BAR_MARGIN;
  const inner = width - left - right;
  const totals = series[0].values.map((_, i) => series.reduce((s, o) => s + (o.values[i] ?? 0), 0));
  const places = peaks(totals, inner / 2);
  const most = axisTop(Math.max(0, ...places.map(place => totals[place])), unit);
  const pitch = inner / places.length;
  const gap = pitch > 5 ? pitch / 10 : 0;
  const thickness = pitch - 2 * gap;
  const floors = places.map(() => top + height);
  const paths = series.map(({colour, values}) =>
    svg('path', {
      fill: colour,
      'shape-rendering': 'crispEdges',
      d: places
        .map((place, i) => {
          const size = (height * (values[place] ?? 0)) / most;
          floors[i] -= size;
          return `M${left + i * pitch + gap} ${floors[i]}h${thickness}v${size}h${-thickness}z`;
        })
        .join(''),
    }),
  );
  const levels = [0, 0.5, 1].flatMap(part => {
    const y = top + height * (1 - part);
    return [
      svg('line', {x1: left, x2: left + inner, y1: y, y2: y}),
      svg('text', {x: left - 6, y: y + 4, 'text-anchor': 'end'}, unit(most * part)),
    ];
  });
  const labels = ticks(0, totals.length, 8).map(place =>
    svg(
      'text',
      {
        x: left + (inner * (place + 0.5)) / totals.length,
        y: top + height + 15,
        'text-anchor': 'middle',
      },
      tick(place),
    ),
  );
  /** @param {MouseEvent} event */
  const hover = event => {
    const box = surface.getBoundingClientRect();
    const place = places[Math.floor(((event.clientX - box.left) / box.width) * places.length)];
    if (place === undefined) return;
    tip([name(place), ...series.map(s => `${s.name}: ${unit(s.values[place])}`)].join('\n'), event);
  };
  const surface = svg('rect', {
    class: 'surface',
    x: left,
    y: top,
    width: inner,
    height,
    pointermove: hover,
    pointerleave: () => tip(),
  });
  return html(
    'figure',
    {},
    html(
      'figcaption',
      {},
      html('b', {}, title),
      axis && html('span', {class: 'note'}, axis),
      ...(series.length > 1 ? series.map(s => legend(s.name, s.colour)) : []),
    ),
    svg(
      'svg',
      {viewBox: `0 0 ${width} ${top + height + bottom}`, role: 'img', 'aria-label': title},
      ...levels,
      ...paths,
      ...labels,
      surface,
    ),
  );
}

/** One bar per row, each of which has a `rank`.
 * @param {import('./data.js').Answer[]} rows @param {string} title @param {Chart['unit']} unit
 * @param {[key: string, name: string, colour: string][]} parts */
export const rankBars = (rows, title, unit, ...parts) =>
  rows.some(row => parts.some(([key]) => row[key] !== null)) &&
  bars({
    title,
    unit,
    axis: 'by rank',
    height: 66,
    series: parts.map(([key, name, colour]) => ({name, colour, values: rows.map(row => row[key])})),
    tick: place => String(rows[place].rank),
    name: place => `rank ${rows[place].rank} on ${rows[place].host}`,
  });

/** @param {import('./data.js').Answer[]} rows */
export const timeBars = rows =>
  rankBars(
    rows,
    'Time inside',
    seconds,
    ['transfer_s', 'transfer', COLOURS.blue],
    ['wait_s', 'wait', COLOURS.orange],
    ['overlap_s', 'overlap', COLOURS.grey],
  );

/** A histogram of message sizes, with the empty bins between the used ones put back.
 * @param {import('./data.js').Answer[]} bins */
export function sizeBars(bins) {
  const used = bins.filter(bin => bin.messages);
  if (!used.length) return null;
  const edges = used[0].from === 0 ? [0] : [];
  const least = used.find(bin => bin.from)?.from ?? Infinity;
  for (let edge = Math.max(least / 4, 1); edge <= 4 * used[used.length - 1].from; edge *= 2) {
    edges.push(edge);
  }
  const values = edges.map(edge => used.find(bin => bin.from === edge)?.messages ?? 0);
  return bars({
    title: 'Messages',
    axis: 'by size',
    unit: count,
    height: 130,
    series: [{name: 'messages', colour: COLOURS.blue, values}],
    tick: place => bytes(edges[place]).replace(/\.0+ /, ' '),
    name: i => (edges[i] ? `${bytes(edges[i])} to below ${bytes(2 * edges[i])}` : 'empty'),
  });
}
