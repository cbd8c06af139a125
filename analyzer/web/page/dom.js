// Elements, tables and the tooltip. Strings only ever become text nodes, never markup.
import {address, bundledCalls, changed, filtersOf, offline, route} from './data.js';
import {count, text} from './units.js';

/** @typedef {import('./data.js').Answer} Answer */
/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {(event: any) => void} Listener */
/** @typedef {Record<string, string | number | boolean | undefined | Listener>} Attributes */

/** @template {Element} T
 * @param {T} element @param {Attributes} attributes @param {Child[]} children */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** @param {Child[]} children */
export const note = (...children) => html('p', {class: 'note'}, ...children);

/** @param {string} title @param {Child[]} children */
export const section = (title, ...children) =>
  html('section', {}, html('h2', {}, title), ...children);

/** @param {Child[]} children */
export const columns = (...children) => html('div', {class: 'columns'}, ...children);

/** @param {Child[]} children */
export const tools = (...children) => html('div', {class: 'tools'}, ...children);

/** A link that looks like a button; greyed without a target.
 * @param {string} label @param {string | false | undefined} href @param {string} [rel] */
export const button = (label, href, rel) =>
  html(href ? 'a' : 'span', {class: 'button', href, rel}, label);

/** @param {string} id @param {import('./data.js').Parameters} [state] */
export const callLink = (id, state = {}) =>
  offline && !bundledCalls.includes(id)
    ? id
    : html('a', {href: address('call', {...state, id})}, id);

/** A link to the calls that pass one more filter.
 * @param {string} label @param {import('./data.js').Parameters} filter */
export const callsLink = (label, filter) =>
  offline
    ? label
    : html('a', {href: address('calls', {...filtersOf(route().state), ...filter})}, label);

/** @param {Record<string, Child>} values */
export const facts = values =>
  html(
    'dl',
    {},
    ...Object.entries(values).map(
      ([label, value]) =>
        value && html('div', {}, html('dt', {}, label), html('dd', {'data-fact': label}, value)),
    ),
  );

/** @param {string} label @param {string} colour */
export const legend = (label, colour) =>
  html('span', {class: 'key'}, html('i', {style: `background: ${colour}`}), label);

/** Shows the words beside the pointer; without words, hides them.
 * @param {string} [words] @param {MouseEvent} [event] */
export function tip(words, event) {
  const box = /** @type {HTMLElement} */ (document.getElementById('tip'));
  box.hidden = !words;
  if (!words || !event) return;
  box.textContent = words;
  box.style.left = `${Math.min(event.clientX + 14, innerWidth - box.offsetWidth - 20)}px`;
  box.style.top = `${Math.min(event.clientY + 14, innerHeight - box.offsetHeight - 4)}px`;
}

/** A key in the rows, a heading, a unit, and optionally what to show instead of the value.
 * @typedef {[string, string, import('./units.js').Unit, ((row: Answer) => Child)?]} Column */

/** @param {Column[]} layout @param {Answer[]} rows @param {(column: Column) => Child} heading
 * @param {(row: Answer) => string} [rowClass] */
export function plainTable(layout, rows, heading, rowClass) {
  /** @param {Answer} row */
  const cells = row =>
    layout.map(([key, , unit, show]) => {
      const cell = html('td', {'data-key': key}, show ? show(row) : unit(row[key]));
      if (unit === text) filled(cell, {class: 'text', title: cell.textContent?.slice(0, 500)}, []);
      return cell;
    });
  const headings = layout.map(c => html('th', {class: c[2] === text && 'text'}, heading(c)));
  return html(
    'table',
    {},
    html('thead', {}, html('tr', {}, ...headings)),
    html('tbody', {}, ...rows.map(row => html('tr', {class: rowClass?.(row)}, ...cells(row)))),
  );
}

/** A table that sorts by any column and shows a page at a time; both are part of the address.
 * @param {string} name @param {Column[]} layout @param {Answer[]} rows */
export function table(name, layout, rows, pageRows = 25) {
  if (!rows.length) return note('None.');
  const {[`${name}.by`]: by = '', [`${name}.skip`]: skipText} = route().state;
  const rising = by.startsWith('+');
  const key = by.slice(1);
  const sorted = !key
    ? rows
    : [...rows].sort(
        (a, b) => (rising ? 1 : -1) * (Number(a[key] > b[key]) - Number(a[key] < b[key])),
      );
  const skip = Number(skipText) || 0;
  /** @param {Column} column */
  const heading = ([own, label, unit]) =>
    html(
      'button',
      {
        click: () =>
          location.assign(
            changed({
              [`${name}.by`]: ((own === key ? !rising : unit === text) ? '+' : '-') + own,
              [`${name}.skip`]: '',
            }),
          ),
      },
      label,
      own === key && (rising ? ' ▲' : ' ▼'),
    );
  return html(
    'div',
    {class: 'table', id: name},
    plainTable(layout, sorted.slice(skip, skip + pageRows), heading),
    rows.length > pageRows && pager(`${name}.skip`, skip, pageRows, rows.length),
  );
}

/** @param {string} name @param {number} skip @param {number} rows @param {number} total */
export function pager(name, skip, rows, total) {
  /** @param {number} place */
  const to = place => changed({[name]: Math.max(place, 0) || ''});
  const [first, last] = [skip + 1, skip + rows].map(place => count(Math.min(place, total)));
  const more = skip + rows < total;
  return tools(
    button('First', skip > 0 && to(0)),
    button('Previous', skip > 0 && to(skip - rows)),
    button('Next', more && to(skip + rows)),
    button('Last', more && to(Math.floor((total - 1) / rows) * rows)),
    html('span', {class: 'note range'}, `${first}–${last} of ${count(total)}`),
  );
}
