// What the explorer and the report share: colours, text, tables and the look of a chart.
// Ids are users' text. They reach the page only as text nodes, and plotly only through `plain`.
"use strict";

const KINDS = ["birth", "death", "merge", "split", "growth", "shrinkage"];

const byId = (id) => document.getElementById(id);
const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const count = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 }).format;
const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

/** Cuts out the middle, as ids often share their start. */
function shorten(text, length) {
  const [letters, tail] = [[...text], Math.floor(length / 2)];
  if (letters.length <= length) return text;
  return [...letters.slice(0, length - tail - 1), "…", ...letters.slice(-tail)].join("");
}

/** Plotly reads a few HTML tags in its labels, links among them. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const swatch = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const mixed = new Map();

/** A community's colour depends on its id alone. The steps in lightness and hue keep any 60 consecutive ids apart. */
function colour(id, opacity = 1) {
  if (id < 0) return `rgba(150, 158, 175, ${0.55 * opacity})`;
  const lightness = Math.round(63 + 26 * ((0.45 + id * 0.515) % 1));
  const shade = `oklch(${lightness}% 0.135 ${Math.round(255 + id * 112.573) % 360})`;
  if (!mixed.has(shade)) {
    // Equal steps in OKLCH look equal. A canvas turns it into RGB, which plotly can read.
    swatch.fillStyle = shade;
    swatch.fillRect(0, 0, 1, 1);
    mixed.set(shade, swatch.getImageData(0, 0, 1, 1).data.slice(0, 3).join(", "));
  }
  return `rgba(${mixed.get(shade)}, ${opacity})`;
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(Infinity).filter((child) => child !== null && child !== false));
  return made;
}

const muted = (...children) => element("span", { className: "muted" }, children);
const nodeName = (id) => element("span", { className: "name", title: id }, id);
const joined = (items, separator) => items.map((item, index) => [index ? separator : null, item]);

/** A link to a community: its colour, its leading member if known, and its id. */
function communityChip(id, leader) {
  const dot = element("span", { className: "dot", style: `background: ${colour(id)}` });
  const text = leader == null ? `#${id}` : [nodeName(leader), element("small", {}, ` #${id}`)];
  return element("a", { className: "chip", href: `#community=${id}` }, dot, text);
}

const kindBadge = (kind) => element("span", { className: "kind", style: `color: var(--${kind})` }, kind);

/** An event as a sentence. `chip` draws a community from its id, as it was before the event or after. */
function eventSentence(event, chip) {
  const list = (sizes) => {
    const entries = Object.entries(sizes).sort((a, b) => b[1] - a[1]);
    const shown = entries.slice(0, 3).map(([id, size]) => [chip(Number(id), sizes === event.before), muted(`\u00a0(${count(size)})`)]);
    return joined(entries.length > 3 ? [...shown, `${entries.length - 3} more`] : shown, " and ");
  };
  const [before, after] = [event.before, event.after].map((sizes) => total(Object.values(sizes)));
  const subject = chip(event.community, event.kind === "death");
  const sentence = {
    birth: () => [subject, ` formed with ${counted(after, "member")}`],
    death: () => [subject, ` dissolved, from ${counted(before, "member")}`],
    merge: () => [list(event.before), " became ", list(event.after)],
    split: () => [list(event.before), " split into ", list(event.after)],
    growth: () => [subject, ` grew from ${count(before)} to ${count(after)}`],
    shrinkage: () => [subject, ` shrank from ${count(before)} to ${count(after)}`],
  };
  return element("span", {}, sentence[event.kind]());
}

/** `columns` maps each heading to a function of a row. A heading that starts with # holds numbers. */
function table(columns, rows) {
  const cells = (tag, content) =>
    Object.entries(columns).map(([heading, value]) =>
      element(tag, { className: heading.startsWith("#") ? "number" : "" }, content(heading, value)),
    );
  const head = element("tr", {}, cells("th", (heading) => heading.replace(/^#/, "")));
  const body = rows.map((row) => element("tr", {}, cells("td", (_, value) => value(row))));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, body));
}

function pager(offset, size, length, turn) {
  if (length <= size && !offset) return null;
  const button = (text, to) =>
    element("button", { disabled: to < 0 || to >= length, onclick: () => turn(to) }, text);
  const place = `${count(offset + 1)} to ${count(Math.min(offset + size, length))} of ${count(length)}`;
  const buttons = [button("Previous", offset - size), button("Next", offset + size)];
  return element("div", { className: "bar pager" }, muted(place), buttons);
}

function draw(target, traces, { xaxis = {}, yaxis = {}, ...layout } = {}) {
  const axis = { gridcolor: theme("line"), zeroline: false, fixedrange: true, automargin: true };
  const font = { family: getComputedStyle(document.body).fontFamily, size: 11, color: theme("muted") };
  const hoverlabel = { bgcolor: theme("card"), bordercolor: theme("line"), align: "left" };
  const look = {
    font,
    paper_bgcolor: "rgba(0, 0, 0, 0)",
    plot_bgcolor: "rgba(0, 0, 0, 0)",
    margin: { l: 40, r: 8, t: 6, b: 22 },
    showlegend: false,
    hoverlabel: { ...hoverlabel, font: { ...font, size: 12, color: theme("text") } },
    xaxis: { ...axis, showgrid: false, ...xaxis },
    yaxis: { ...axis, nticks: 5, ticklabelstandoff: 4, ...yaxis },
  };
  const config = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };
  return Plotly.react(target, traces, { ...look, ...layout }, config);
}

/** One quantity over time. A count is filled down to zero, and cut off at `ceiling` if that is given. */
function drawSeries(target, x, y, { isCount, labels, xaxis, ceiling }) {
  const value = isCount ? count : (number) => number.toFixed(4);
  const trace = {
    x,
    y,
    mode: x.length > 1 ? "lines" : "markers",
    line: { color: theme("accent"), width: 1.8 },
    fill: isCount ? "tozeroy" : "none",
    fillcolor: "rgba(92, 124, 250, 0.13)",
    hoverinfo: "text",
    hovertext: y.map((number, index) => `${plain(labels[index])}<br><b>${value(number ?? 0)}</b>`),
  };
  const yaxis = isCount ? { rangemode: "tozero", exponentformat: "SI", minexponent: 3, range: ceiling && [0, ceiling] } : {};
  return draw(target, [trace], { hovermode: "x", xaxis: { ...xaxis, showspikes: false }, yaxis });
}

const onThemeChange = (redraw) => matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
