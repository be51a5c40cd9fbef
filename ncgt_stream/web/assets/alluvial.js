// The alluvial diagram: a column of communities for each step shown, and ribbons for the members between them.
"use strict";

const MOST_SPANS = 32;
const LEAST_SPAN_WIDTH = 30;
const NAMES_WIDTH = 115;
const BAR_WIDTH = 0.16;
const CURVE = Array.from({ length: 13 }, (_, index) => index / 12);

/** The steps to show. Flows are known between multiples of each power of two, and from those to the end. */
function stepsShown(from, to, width) {
  let stride = 1;
  while ((to - from) / stride > Math.max(4, Math.min(MOST_SPANS, width / LEAST_SPAN_WIDTH))) stride *= 2;
  const steps = [from - (from % stride)];
  while (steps.at(-1) < to) steps.push(Math.min(steps.at(-1) + stride, last));
  return { steps, stride };
}

/** Stacks a column about zero, each community near those in `beside` with which it shares members. */
function stack(column, gap, beside, links) {
  const rank = ([id]) => {
    if (id === OTHERS) return Number.MAX_VALUE;
    const shared = links.filter(([other, own]) => own === id && other >= 0);
    const weights = shared.map(([, , members]) => members ** 2);
    const middles = shared.map(([other]) => beside.get(other).top + beside.get(other).size / 2);
    return shared.length ? total(middles.map((middle, i) => middle * weights[i])) / total(weights) : 1e15;
  };
  const order = column.map((entry) => [rank(entry), ...entry]).sort((a, b) => a[0] - b[0]);
  let top = -(total(column.map(([, size]) => size + gap)) - gap) / 2;
  const bars = new Map();
  for (const [, id, size] of order) {
    bars.set(id, { id, size, top, out: top, in: top });
    top += size + gap;
  }
  return bars;
}

/** Sweeps to and fro, so that communities which are going to merge already lie side by side. */
function arrange(columns, flows) {
  const tallest = Math.max(1, ...columns.map((column) => total(column.map(([, size]) => size))));
  const gap = (0.22 * tallest) / Math.max(8, ...columns.map((column) => column.length));
  const placed = columns.map((column) => stack(column, gap, null, []));
  const restack = (index, beside, links) => {
    const column = [...placed[index].values()].map(({ id, size }) => [id, size]);
    placed[index] = stack(column, gap, placed[beside], links);
  };
  const forwards = () => flows.forEach((links, index) => restack(index + 1, index, links));
  forwards();
  for (let index = flows.length - 1; index >= 0; index--) {
    restack(index, index + 1, flows[index].map(([from, to, members]) => [to, from, members]));
  }
  forwards();
  return { placed, height: Math.max(1, ...placed.map((bars) => -2 * ([...bars.values()][0]?.top ?? 0))) };
}

/** The ribbons, as one shape for each shade. A pale band behind them joins the bars of one community. */
function ribbons(placed, flows, height, marked) {
  const shapes = new Map();
  const band = (index, fill, upper, lower) => {
    if (!shapes.has(fill)) shapes.set(fill, { x: [], y: [] });
    const x = CURVE.map((t) => index + BAR_WIDTH / 2 + t * (1 - BAR_WIDTH));
    const edge = ([start, end]) => CURVE.map((t) => start + (end - start) * t * t * (3 - 2 * t));
    shapes.get(fill).x.push(...x, ...x.toReversed(), null);
    shapes.get(fill).y.push(...edge(upper), ...edge(lower).reverse(), null);
  };
  flows.forEach((_, index) => {
    for (const { id, top, size } of placed[index].values()) {
      const next = placed[index + 1].get(id);
      if (!next || (marked && !marked.has(id))) continue;
      band(index, colour(id, 0.2), [top, next.top], [top + size, next.top + next.size]);
    }
  });
  flows.forEach((between, index) => {
    const bands = between
      .map(([from, to, members]) => ({ from: placed[index].get(from), to: placed[index + 1].get(to), members }))
      .filter(({ from, to }) => from && to)
      .sort((a, b) => a.from.top - b.from.top || a.to.top - b.to.top);
    for (const { from, to, members } of bands) {
      const [start, end] = [from.out, to.in];
      from.out += members;
      to.in += members;
      const involved = marked?.has(from.id) || marked?.has(to.id);
      if (members < height / 700 && !involved) continue;
      const minor = members < 0.15 * Math.min(from.size, to.size);
      const opacity = involved ? 0.7 : (minor ? 0.2 : 0.55) * (marked ? 0.35 : 1);
      band(index, colour(from.id, opacity), [start, end], [start + members, end + members]);
    }
  });
  const style = { mode: "lines", fill: "toself", line: { width: 0, simplify: false }, hoverinfo: "skip" };
  return [...shapes].map(([fillcolor, points]) => ({ ...points, ...style, fillcolor }));
}

/** Names stand beside the first and last columns, or within them if it is `narrow`, and beside others where there is room. */
function labels(placed, height, nameOf, narrow) {
  const end = placed.length - 1;
  return placed.flatMap((bars, index) => {
    let free = -Infinity;
    return [...bars.values()].flatMap(({ id, size, top }) => {
      const middle = top + size / 2;
      const inner = index > 0 && index < end;
      const passing = !placed[index - 1]?.has(id) && placed[index + 2]?.has(id) && !placed.at(-1).has(id);
      const skipped = inner && (narrow || size < height / 45 || (end > 9 && !passing));
      if (skipped || middle < free) return [];
      free = middle + height / 42;
      const left = end > 0 && index === (narrow ? end : 0);
      return {
        text: plain(shorten(nameOf(id, index), inner ? 14 : 18)),
        x: index + (left ? -BAR_WIDTH : BAR_WIDTH) / 2,
        y: middle,
        xanchor: left ? "right" : "left",
        showarrow: false,
        font: { color: theme("text"), size: inner || narrow ? 10 : 11 },
      };
    });
  });
}

/** A line through the bars that hold a node, broken where it is outside the graph. */
function pathTrace(placed, communities, name) {
  const bars = communities.map((id, index) => (id === ABSENT ? null : (placed[index].get(id) ?? placed[index].get(OTHERS))));
  return {
    name: "path",
    x: bars.map((_, index) => index),
    y: bars.map((bar) => bar && bar.top + bar.size / 5),
    mode: "lines+markers",
    line: { color: theme("text"), width: 2.5 },
    marker: { color: theme("card"), size: 9, line: { color: theme("text"), width: 2.5 } },
    customdata: communities,
    hoverinfo: "text",
    hovertext: communities.map((id) => `<b>${plain(shorten(name, 40))}</b> in #${id}`),
  };
}

/** `marked` are the communities to bring out, if any. `node` is the number of the node to trace, or -1. */
function alluvialFigure(width, { from, to, others, marked, node }) {
  const { steps } = stepsShown(from, to, width);
  const narrow = width < 6 * NAMES_WIDTH;
  const leader = (id, index) => nameAt(id, steps[index]);
  const nameOf = (id, index) => (id === OTHERS ? "smaller ones" : asLabel(leader(id, index)));
  const describe = (id, index) =>
    id === OTHERS ? "<b>All the smaller communities</b>" : `<b>#${id}</b>, led by ${plain(shorten(nameOf(id, index), 40))}`;
  const path = node < 0 ? [] : steps.map((step) => staysOf(node, step, step)[0].value);
  const undrawn = path.some((id, index) => id !== ABSENT && !data.columns[steps[index]].some(([drawn]) => drawn === id));
  const kept = ([id, size]) => size > 0 && (others || undrawn || id !== OTHERS);
  const columns = steps.map((step) => data.columns[step].filter(kept));
  const flows = steps.slice(1).map((step, index) => data.flows[`${steps[index]}-${step}`]);
  const { placed, height } = arrange(columns, flows);
  const bars = placed.flatMap((column, index) => [...column.values()].map((bar) => ({ ...bar, index })));
  const shown = bars.some((bar) => marked?.has(bar.id)) ? marked : null;
  const arrivals = ({ id, index }) => {
    const sources = (flows[index - 1] ?? []).filter(([from, to]) => to === id && from !== id);
    const place = (from) => (from === ABSENT ? "new to the graph" : `from ${plain(shorten(nameOf(from, index - 1), 30))}`);
    const largest = sources.sort((a, b) => b[2] - a[2]).slice(0, 3);
    return largest.map(([from, , members]) => `<br>+${count(members)} ${place(from)}`).join("");
  };
  const stepName = (index) => plain(shorten(stepLabel(steps[index]), 24));
  const trace = {
    type: "bar",
    x: bars.map((bar) => bar.index),
    y: bars.map((bar) => bar.size),
    base: bars.map((bar) => bar.top),
    width: BAR_WIDTH,
    customdata: bars.map((bar) => bar.id),
    marker: { color: bars.map((bar) => colour(bar.id, !shown || shown.has(bar.id) ? 1 : 0.4)), line: { width: 0 } },
    hoverinfo: "text",
    hovertext: bars.map(
      (bar) => `${describe(bar.id, bar.index)}<br>${counted(bar.size, "member")} at ${stepName(bar.index)}${arrivals(bar)}`,
    ),
  };
  const side = narrow ? 2 : NAMES_WIDTH;
  const longest = Math.max(...steps.map((_, index) => stepName(index).length));
  const every = Math.ceil((steps.length * (longest + 3) * 6.5) / (width - 2 * side));
  const ticks = [...steps.keys()].filter((index) => index % every === (narrow ? Math.floor(every / 2) : 0));
  const traced = node < 0 ? [] : [pathTrace(placed, path, data.paths.names[node])];
  return figure([...ribbons(placed, flows, height, shown), trace, ...traced], {
    annotations: labels(placed, height, nameOf, narrow),
    hovermode: "closest",
    margin: { l: side, r: side, t: 10, b: 24 },
    xaxis: { range: [-BAR_WIDTH, Math.max(steps.length - 1, 1) + BAR_WIDTH], tickvals: ticks, ticktext: ticks.map(stepName), tickangle: 0 },
    yaxis: { range: [0.51 * height, -0.51 * height], visible: false },
  });
}
