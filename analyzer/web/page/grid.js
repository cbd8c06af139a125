// What the matrix and the timeline share: a picture of cells, its axes, hovering and dragging.
import {svg, tip} from './dom.js';
import {clamp} from './units.js';

/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {[x: number, y: number]} Spot Shares of a box's width and height. */
/** @typedef {[share: number, label: string]} Tick */

/** @param {string} colour such as #0072b2 */
export const channels = colour => [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));

/** @param {number[]} from @param {number[]} to @param {number} part */
export const mix = (from, to, part) => from.map((value, i) => value + (to[i] - value) * part);

/** One pixel per cell, stretched over the box. Its last cells may reach past the box by `excess`.
 * @param {Box} box @param {number} width @param {number} height
 * @param {(x: number, y: number) => number[]} colourAt @param {Spot} [excess] */
export function cellImage(box, width, height, colourAt, excess = [1, 1]) {
  const pixels = new ImageData(width, height);
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const colour = colourAt(x, y);
      for (let i = 0; i < 3; i++) pixels.data[at++] = colour[i];
      pixels.data[at++] = 255;
    }
  }
  const canvas = Object.assign(document.createElement('canvas'), {width, height});
  canvas.getContext('2d', {willReadFrequently: true})?.putImageData(pixels, 0, 0);
  return svg(
    'g',
    {},
    svg('image', {
      ...box,
      href: canvas.toDataURL(),
      preserveAspectRatio: 'none',
      width: box.width * excess[0],
      height: box.height * excess[1],
    }),
    svg('rect', {...box, class: 'frame'}),
  );
}

/** @param {Box} box @param {string} xTitle @param {Tick[]} xTicks
 * @param {string} yTitle @param {Tick[]} yTicks */
export function axes({x, y, width, height}, xTitle, xTicks, yTitle, yTicks) {
  const middle = {'text-anchor': 'middle'};
  return svg(
    'g',
    {},
    ...xTicks.flatMap(([at, label]) => [
      svg('path', {class: 'frame', d: `M${x + at * width} ${y + height}v4`}),
      svg('text', {...middle, x: x + at * width, y: y + height + 17}, label),
    ]),
    ...yTicks.flatMap(([at, label]) => [
      svg('path', {class: 'frame', d: `M${x} ${y + at * height}h-4`}),
      svg('text', {'text-anchor': 'end', x: x - 7, y: y + at * height + 4}, label),
    ]),
    svg('text', {...middle, x: x + width / 2, y: y + height + 35}, xTitle),
    svg('text', {...middle, transform: `translate(12 ${y + height / 2}) rotate(-90)`}, yTitle),
  );
}

/** Makes a box answer to the pointer. `drag` gets the upper left and the lower right corner.
 * @param {Box} box
 * @param {{hover: (at: Spot) => string, drag?: (from: Spot, to: Spot) => void,
 *          click?: (at: Spot) => void}} actions */
export function sensor(box, {hover, drag, click}) {
  const LEAST_DRAG = 5;
  const marquee = svg('rect', {class: 'marquee'});
  /** @type {Spot | undefined} */
  let start;
  /** @param {MouseEvent} event @returns {Spot} */
  const spot = event => {
    const {left, top, width, height} = surface.getBoundingClientRect();
    return [
      clamp((event.clientX - left) / width, 0, 0.999999),
      clamp((event.clientY - top) / height, 0, 0.999999),
    ];
  };
  /** @param {Spot} a @param {Spot} b @returns {[Spot, Spot]} */
  const corners = (a, b) => [
    [Math.min(a[0], b[0]), Math.min(a[1], b[1])],
    [Math.max(a[0], b[0]), Math.max(a[1], b[1])],
  ];
  /** @param {Spot} from @param {Spot} to */
  const mark = (from, to) =>
    Object.entries({
      x: box.x + from[0] * box.width,
      width: (to[0] - from[0]) * box.width,
      y: box.y + from[1] * box.height,
      height: (to[1] - from[1]) * box.height,
    }).forEach(([name, value]) => marquee.setAttribute(name, String(value)));
  const surface = svg('rect', {
    ...box,
    class: 'surface',
    pointerleave: () => tip(),
    pointerdown: event => {
      if (event.button !== 0) return;
      start = spot(event);
      surface.setPointerCapture(event.pointerId);
    },
    pointermove: event => {
      tip(hover(spot(event)), event);
      if (start && drag) mark(...corners(start, spot(event)));
    },
    pointerup: event => {
      if (!start) return;
      const [from, to] = corners(start, spot(event));
      start = undefined;
      mark(from, from);
      const far = Math.max((to[0] - from[0]) * box.width, (to[1] - from[1]) * box.height);
      if (far >= LEAST_DRAG) drag?.(from, to);
      else click?.(from);
    },
  });
  return svg('g', {}, surface, marquee);
}
