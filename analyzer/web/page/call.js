// The view of one call.
import {COLOURS, rankBars, timeBars} from './bars.js';
import {listState} from './calls.js';
import {address, ask, askCall, bundledCalls, offline, pick} from './data.js';
import {button, callsLink, columns, facts, html, note, section, table, tools} from './dom.js';
import {heatMap, heatOf} from './matrix.js';
import {clockNote} from './summaries.js';
import {bytes, classText, count, plain, rate, seconds, stamp, text} from './units.js';

/** @typedef {import('./data.js').Answer} Answer */

/** The address of the call before (-1) or after (1): in the list that led here, else in its series.
 * @param {Record<string, string>} state @param {number} direction */
export async function neighbour(state, direction) {
  if (offline) {
    const id = bundledCalls[bundledCalls.indexOf(state.id) + direction];
    return id && address('call', {...state, id});
  }
  if (state.at) {
    const at = Number(state.at) + direction;
    const [next] =
      at < 0 ? [] : (await ask('calls', {...listState(state), skip: at, limit: 1})).calls;
    return next && address('call', {...state, id: next.id, at});
  }
  const {comm, op, number} = await askCall(state.id);
  if (number + direction < 0) return undefined;
  const range =
    direction > 0
      ? {calls: `${number + 1}-${Number.MAX_SAFE_INTEGER}`}
      : {calls: `0-${number - 1}`, reverse: 1};
  const [next] = (await ask('calls', {comm, op, sort: 'id', limit: 1, ...range})).calls;
  return next && address('call', {...state, id: next.id});
}

/** A report holds one picture of each matrix; it zooms where that picture has every cell.
 * @param {Answer} call @param {Record<string, string>} state */
async function callMatrix(call, state) {
  const zoom = offline ? {} : pick(state, ['row', 'column', 'span']);
  const heat = /** @type {import('./matrix.js').Heat} */ (
    await ask('matrix', {call: state.id, ...zoom})
  );
  if (!heat.cells) {
    return note(
      call.class === 'none'
        ? 'This operation has no matrix.'
        : 'The trace does not say who sent how much to whom.',
    );
  }
  const whole = offline && heat.step === 1;
  return heatMap(
    whole ? heatOf(heat.cells, state) : heat,
    {
      noun: 'rank',
      label: member => String(call.ranks[member].rank),
      host: member => call.ranks[member].host,
    },
    whole || !offline,
  );
}

/** @param {Answer} call @param {Record<string, string>} state */
function callTools(call, state) {
  /** @param {string} label @param {number} direction */
  const stepper = (label, direction) =>
    html(
      'button',
      {click: () => dispatchEvent(new CustomEvent('step', {detail: direction}))},
      label,
    );
  const steppers = [stepper('← Previous', -1), stepper('Next →', 1)];
  if (offline) return tools(...steppers);
  const margin = call.duration_s / 2;
  return tools(
    ...steppers,
    button('Calls that differ', address('calls', {selected: call.id, op: call.op})),
    button(
      'In the timeline',
      call.start_s !== null &&
        address('timeline', {
          from: Math.max(0, Math.floor((call.start_s - margin) * 1e9)),
          to: Math.ceil((call.start_s + 3 * margin) * 1e9) + 1,
        }),
    ),
    state.at && html('span', {class: 'note'}, `Number ${count(Number(state.at) + 1)} of the list`),
  );
}

/** @type {import('./summaries.js').View} */
export async function callView(state) {
  const call = await askCall(state.id);
  const {ranks} = call;
  const moves = call.class !== 'none';
  const panels = [
    moves && rankBars(ranks, 'Sent', bytes, ['sent_bytes', 'sent', COLOURS.blue]),
    moves && rankBars(ranks, 'Received', bytes, ['received_bytes', 'received', COLOURS.sky]),
    rankBars(ranks, 'Lateness', seconds, ['lateness_s', 'lateness', COLOURS.purple]),
    timeBars(ranks),
    rankBars(ranks, 'Bandwidth', rate, ['bandwidth', 'bandwidth', COLOURS.green]),
  ];
  const matrix = await callMatrix(call, state);
  return [
    html('h1', {}, call.id, call.comm_name && ` on ${call.comm_name}`),
    note(call.stack.length ? call.stack.join(' ← ') : call.site),
    callTools(call, state),
    facts({
      Class: moves && classText(call),
      Pattern: callsLink(call.pattern, {pattern: call.pattern}),
      Ranks: count(call.size),
      Root: call.root !== null && plain(call.root_rank),
      Bytes: moves && bytes(call.bytes),
      Reduced: call.reduced_bytes !== 0 && bytes(call.reduced_bytes),
      Start: stamp(call.start_s),
      Duration: seconds(call.duration_s),
      'Wait, summed': seconds(call.wait_s),
      'Transfer, summed': seconds(call.transfer_s),
    }),
    !call.complete && html('p', {class: 'error'}, 'Not every rank finished this call.'),
    clockNote(call),
    ...(matrix.tagName === 'FIGURE'
      ? [columns(matrix, html('div', {}, ...panels))]
      : [matrix, columns(...panels)]),
    section(
      'Ranks',
      table(
        'ranks',
        [
          ['rank', 'Rank', plain],
          ['host', 'Host', text],
          ['state', 'State', text],
          ['lateness_s', 'Lateness', seconds],
          ['time_s', 'Time', seconds],
          ['wait_s', 'Wait', seconds],
          ['waited_for', 'For rank', plain],
          ['transfer_s', 'Transfer', seconds],
          ['sent_bytes', 'Sent', bytes],
          ['received_bytes', 'Received', bytes],
          ['bandwidth', 'Bandwidth', rate],
        ],
        ranks,
      ),
    ),
  ];
}
