// Numbers as people read them. Unknown values become a dash. The page gets exact values, and
// computes more as one zooms, so it cannot leave their spelling to analyzer/base/units.c.

/** @typedef {(value: any) => string} Unit */

/** @param {(value: number) => string} spell @returns {Unit} */
const known = spell => value => (value === null || value === undefined ? '–' : spell(value));

/** @param {number} value @param {number} base @param {string[]} names */
function scaled(value, base, names) {
  let size = Math.abs(value);
  let power = 0;
  for (; size >= 999.5 && power + 1 < names.length; power++) size /= base;
  const digits = power === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${value < 0 ? '-' : ''}${size.toFixed(digits)} ${names[power]}`;
}

const grouped = new Intl.NumberFormat('en-US');

/** Rising numbers as "0-3,8". @param {number[]} numbers */
const ranges = numbers =>
  numbers
    .map((number, i) => {
      if (numbers[i - 1] !== number - 1) return `${i ? ',' : ''}${number}`;
      return numbers[i + 1] === number + 1 ? '' : `-${number}`;
    })
    .join('');

export const text = known(value => (Array.isArray(value) ? ranges(value) : String(value)));
/** An id: spelt as text is, but set to the right in a table. */
export const plain = known(String);
export const count = known(value => grouped.format(value));
export const bytes = known(value => scaled(value, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB']));
export const rate = known(value => `${bytes(value)}/s`);
export const share = known(value => `${(100 * value).toFixed(1)}%`);
export const stamp = known(value => `${value.toFixed(6)} s`);
export const seconds = known(value =>
  value ? scaled(value * 1e9, 1000, ['ns', 'µs', 'ms', 's']) : '0',
);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

/** @param {import('./data.js').Answer} call */
export const classText = call =>
  call.class === 'none'
    ? '–'
    : call.class.replace('->', '→') + (call.label ? ` (${call.label})` : '');

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** The smallest of 1, 2 and 5 times a power of ten that is at least `least`.
 * @param {number} least */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10);
}

/** Round whole numbers in [from, to), at most about `most`.
 * @param {number} from @param {number} to @param {number} most */
export function ticks(from, to, most) {
  const step = roundStep(Math.max(1, (to - from) / most));
  const values = [];
  for (let at = Math.ceil(from / step) * step; at < to; at += step) values.push(at);
  return values;
}
