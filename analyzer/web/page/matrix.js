// A matrix of bytes as a heat map.
import {changed} from './data.js';
import {button, html, legend, svg, tools} from './dom.js';
import {axes, cellImage, channels, mix, sensor} from './grid.js';
import {bytes, clamp, count, ticks} from './units.js';
import {VIRIDIS} from './viridis.js';

/** @typedef {import('./grid.js').Tick} Tick */
/** @typedef {object} Heat A window of a matrix, as the server's `matrix` gives it.
 * @property {(number[] | null)[]} cells each the largest of `step` x `step`
 * @property {number} size
 * @property {number} row
 * @property {number} column
 * @property {number} span
 * @property {number} step */
/** @typedef {(place: number) => string} Namer */
/** @typedef {{noun: string, label: Namer, host?: Namer}} Parties */

const RAMP = VIRIDIS.map(rgb => [rgb >> 16, (rgb >> 8) & 255, rgb & 255]);
const NOTHING = '#ffffff';
const UNRECORDED = '#c4c9d0';
const HEAT_BOX = {x: 62, y: 8, width: 450, height: 450};

/** @param {number} part */
function rampAt(part) {
  const at = clamp(part, 0, 1) * (RAMP.length - 1);
  const stop = Math.min(Math.floor(at), RAMP.length - 2);
  return mix(RAMP[stop], RAMP[stop + 1], at - stop);
}

/** From zero to the largest cell shown; logarithmic where that would leave most cells alike.
 * @param {Heat} heat */
function scaleOf({cells}) {
  let [least, most, sum, used] = [Infinity, 0, 0, 0];
  for (const row of cells) {
    for (const value of row ?? []) {
      if (!value) continue;
      least = Math.min(least, value);
      most = Math.max(most, value);
      sum += value;
      used++;
    }
  }
  const log = most > (20 * sum) / used;
  return {
    log,
    most,
    /** @param {number} value */
    partOf: value => (log ? Math.log(value / least) / Math.log(most / least) : value / most),
    /** @param {number} part */
    valueAt: part => (log ? least * (most / least) ** part : most * part),
  };
}

/** @param {ReturnType<typeof scaleOf>} scale */
function colourBar({valueAt}) {
  const box = {...HEAT_BOX, x: HEAT_BOX.x + HEAT_BOX.width + 14, width: 12};
  return svg(
    'g',
    {},
    cellImage(box, 1, 256, (_, y) => rampAt(1 - y / 255)),
    ...[0, 0.25, 0.5, 0.75, 1].map(part =>
      svg(
        'text',
        {x: box.x + 17, y: box.y + box.height * (1 - part) + 4},
        valueAt(part) ? bytes(valueAt(part)) : '> 0',
      ),
    ),
  );
}

/** A small matrix has room for its values.
 * @param {Heat} heat @param {ReturnType<typeof scaleOf>} scale */
function cellValues({cells, span}, {partOf}) {
  const pitch = HEAT_BOX.width / span;
  return (
    span <= 8 &&
    svg(
      'g',
      {},
      ...cells.flatMap((row, y) =>
        (row ?? []).map(
          (value, x) =>
            value > 0 &&
            svg(
              'text',
              {
                class: partOf(value) > 0.4 ? 'on-dark' : 'on-light',
                'text-anchor': 'middle',
                x: HEAT_BOX.x + (x + 0.5) * pitch,
                y: HEAT_BOX.y + (y + 0.5) * pitch + 4,
              },
              bytes(value),
            ),
        ),
      ),
    )
  );
}

/** Lines between hosts, unless they would hide the cells.
 * @param {Heat} heat @param {(place: number) => string} host */
function hostLines({row, column, span}, host) {
  const {x, y, width, height} = HEAT_BOX;
  /** @param {number} first */
  const cuts = first =>
    Array.from({length: span - 1}, (_, i) => i + 1)
      .filter(i => host(first + i) !== host(first + i - 1))
      .map(i => i / span);
  const lines = [
    ...cuts(column).map(at => `M${x + at * width} ${y}v${height}`),
    ...cuts(row).map(at => `M${x} ${y + at * height}h${width}`),
  ];
  return lines.length <= 32 && svg('path', {class: 'boundary', d: lines.join('')});
}

/** @param {Heat} heat @param {Parties} parties @param {import('./grid.js').Spot} spot */
function describeCell({cells, row, column, span, step}, {noun, label}, spot) {
  const [x, y] = spot.map(part => Math.floor((part * span) / step));
  /** @param {number} cell */
  const lastOf = cell => Math.min(cell * step + step, span) - 1;
  /** @param {number} first @param {number} cell */
  const who = (first, cell) =>
    step === 1
      ? `${noun} ${label(first + cell)}`
      : `${noun}s ${label(first + cell * step)}–${label(first + lastOf(cell))}`;
  const value = cells[y]?.[x];
  return `${who(row, y)} → ${who(column, x)}\n${
    value === undefined ? 'not recorded' : `${step > 1 ? 'largest: ' : ''}${count(value)} bytes`
  }`;
}

/** The address of a window around a centre.
 * @param {Heat} heat @param {number} row @param {number} column @param {number} wanted */
function windowAround({size}, row, column, wanted) {
  const span = clamp(Math.round(wanted), Math.min(2, size), size);
  /** @param {number} centre */
  const first = centre => clamp(Math.round(centre - span / 2), 0, size - span);
  return changed(
    span === size
      ? {row: '', column: '', span: ''}
      : {row: first(row), column: first(column), span},
  );
}

/** @param {Heat} heat @param {Parties} parties @param {boolean} zoomable */
export function heatMap(heat, parties, zoomable) {
  const {cells, size, row, column, span, step} = heat;
  const scale = scaleOf(heat);
  const shades = Array.from({length: 256}, (_, i) => rampAt(i / 255));
  const [nothing, unrecorded] = [NOTHING, UNRECORDED].map(channels);
  /** @param {number} x @param {number} y */
  const colourAt = (x, y) => {
    const value = cells[y]?.[x];
    if (!value) return value === 0 ? nothing : unrecorded;
    return shades[Math.round(255 * clamp(scale.partOf(value), 0, 1))];
  };
  /** @param {number} first @returns {Tick[]} */
  const marks = first =>
    ticks(first, first + span, 8).map(at => [
      (at - first + 0.5) / span,
      parties.label(at).slice(0, 7),
    ]);
  /** @param {number} x @param {number} y @param {number} factor */
  const zoomed = (x, y, factor) =>
    windowAround(heat, row + y * span, column + x * span, span * factor);
  const excess = (cells.length * step) / span;
  return html(
    'figure',
    {class: 'square matrix'},
    html(
      'figcaption',
      {},
      html('b', {}, 'Bytes sent'),
      scale.log && html('span', {}, 'logarithmic'),
      step > 1 && html('span', {}, `largest of each ${step}×${step}`),
      legend('none', NOTHING),
      cells.includes(null) && legend('not recorded', UNRECORDED),
    ),
    svg(
      'svg',
      {viewBox: '0 0 604 500', role: 'img', 'aria-label': 'Matrix of bytes sent'},
      cellImage(HEAT_BOX, cells.length, cells.length, colourAt, [excess, excess]),
      cellValues(heat, scale),
      parties.host && hostLines(heat, parties.host),
      scale.most > 0 && colourBar(scale),
      axes(HEAT_BOX, `to ${parties.noun}`, marks(column), `from ${parties.noun}`, marks(row)),
      sensor(HEAT_BOX, {
        hover: spot => describeCell(heat, parties, spot),
        ...(zoomable && {
          click: ([x, y]) => location.assign(zoomed(x, y, 1 / 4)),
          drag: ([x0, y0], [x1, y1]) =>
            location.assign(zoomed((x0 + x1) / 2, (y0 + y1) / 2, Math.max(x1 - x0, y1 - y0))),
        }),
      }),
    ),
    zoomable &&
      tools(
        button('Zoom in', span > 2 && zoomed(0.5, 0.5, 1 / 2)),
        button('Zoom out', span < size && zoomed(0.5, 0.5, 2)),
        button('Whole matrix', span < size && zoomed(0.5, 0.5, size)),
        html('span', {class: 'note'}, 'Click or drag to zoom.'),
      ),
  );
}

/** A window of a matrix that the page holds in full.
 * @param {(number[] | null)[]} rows @param {import('./data.js').Parameters} state
 * @returns {Heat} */
export function heatOf(rows, state) {
  const size = rows.length;
  const span = clamp(Math.floor(Number(state.span)) || size, 1, size);
  const [row, column] = [state.row, state.column].map(at =>
    clamp(Math.floor(Number(at)) || 0, 0, size - span),
  );
  const step = Math.ceil(span / 256);
  const side = Math.ceil(span / step);
  /** @type {Heat['cells']} */
  const cells = Array(side).fill(null);
  rows.forEach((values, y) =>
    values?.forEach((value, x) => {
      if (y < row || y >= row + span || x < column || x >= column + span) return;
      const line = (cells[Math.floor((y - row) / step)] ??= Array(side).fill(0));
      const at = Math.floor((x - column) / step);
      line[at] = Math.max(line[at], value);
    }),
  );
  return {cells, size, row, column, span, step};
}
