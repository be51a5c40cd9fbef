// The report. One range of steps, and at most one chosen community, govern every chart and table.
"use strict";

const ROWS = 15;
const MOST_BARS = 100;
const SERIES = { modularity: "Modularity", communities: "Communities", nodes: "Nodes", edges: "Edges" };

const data = JSON.parse(byId("data").textContent);
const communities = new Map(data.communities.map((community) => [community.id, community]));
const last = data.steps.length - 1;
const view = { from: 0, to: last, chosen: null };

const stepLabel = (step) =>
  data.steps[step].label.replace(/^(\d{4}-\d\d-\d\d)T([\d:.]+)Z$/, (_, day, time) =>
    time === "00:00:00" ? day : `${day} ${time}`,
  );
/** Leaders change, so a community is named after the one that it had at the step, if that is known. */
const nameAt = (id, step) => data.leaders[step]?.[id] ?? communities.get(id)?.leaders[0];
const eventCount = (steps) => total(steps.flatMap((step) => Object.values(step.events)));

function lifetime({ first, last: end, size }) {
  if (!size && first === end) return `at ${stepLabel(end)}`;
  const start = first === null ? "" : `from ${stepLabel(first)} `;
  return `${start}${size ? "to the end" : `to ${stepLabel(end)}`}`.replace(/^to/, "at");
}

function duration(seconds) {
  const [unit, size] = Object.entries({ d: 86400, h: 3600, m: 60 }).find(([, size]) => seconds % size === 0) ?? ["s", 1];
  return `${seconds / size}${unit}`;
}

function stepAxis(target) {
  const slots = Math.max(2, Math.floor(target.clientWidth / (7 * Math.min(stepLabel(view.from).length, 20) + 45)));
  const every = Math.max(1, Math.ceil((view.to - view.from + 1) / slots));
  const tickvals = [];
  for (let step = view.from + Math.floor(every / 2); step <= view.to; step += every) tickvals.push(step);
  const ticktext = tickvals.map((step) => plain(shorten(stepLabel(step), 20)));
  return { tickvals, ticktext, tickangle: 0, range: [view.from - 0.5, view.to + 0.5], fixedrange: false };
}

function drawTimeline() {
  const steps = data.steps.slice(view.from, view.to + 1);
  const x = steps.map((_, index) => view.from + index);
  const labels = x.map(stepLabel);
  for (const name of Object.keys(SERIES)) {
    const [chart, values, isCount] = [byId(`${name}-chart`), steps.map((step) => step[name]), name !== "modularity"];
    byId(`${name}-figure`).textContent = isCount ? count(values.at(-1)) : values.at(-1).toFixed(3);
    drawSeries(chart, x, values, { labels, isCount, xaxis: stepAxis(chart) });
  }
}

function drawEventCounts() {
  const width = Math.ceil((view.to - view.from + 1) / MOST_BARS);
  const spans = [];
  for (let first = view.from; first <= view.to; first += width) {
    const end = Math.min(first + width - 1, view.to);
    const label = [...new Set([first, end])].map(stepLabel).join(" to ");
    spans.push({ label, middle: first + (width - 1) / 2, steps: data.steps.slice(first, end + 1) });
  }
  const bars = KINDS.map((kind) => {
    const y = spans.map(({ steps }) => total(steps.map((step) => step.events[kind] ?? 0)));
    return {
      type: "bar",
      name: kind,
      x: spans.map((span) => span.middle),
      y,
      marker: { color: theme(kind), opacity: 0.85, line: { width: 0 } },
      hoverinfo: "text",
      hovertext: spans.map((span, index) => `${plain(span.label)}<br><b>${counted(y[index], kind)}</b>`),
    };
  });
  byId("event-chart").hidden = !eventCount(data.steps);
  draw("event-chart", bars, {
    barmode: "stack",
    showlegend: true,
    legend: { orientation: "h", traceorder: "normal", x: 0, y: 1, yanchor: "bottom" },
    xaxis: stepAxis(byId("event-chart")),
    yaxis: { rangemode: "nonnegative", dtick: spans.every(({ steps }) => eventCount(steps) < 5) ? 1 : undefined },
  });
}

function drawFlows() {
  const { steps, stride } = stepsShown(view.from, view.to, last);
  const sampling = stride > 1 ? `One step in ${stride} is shown: drag across a chart to look closer. ` : "";
  byId("flow-note").textContent = `${sampling}Click a community to follow it.`;
  const options = { steps, others: byId("others").checked, chosen: view.chosen, nameAt, stepLabel };
  drawAlluvial(byId("alluvial"), data, options);
  const community = communities.get(view.chosen);
  const facts = community && [
    ` lived ${lifetime(community)}, with ${counted(community.peak, "member")} at its peak. Led by `,
    joined(community.leaders.map(nodeName), ", "),
    ".",
  ];
  const story = element("span", {}, communityChip(view.chosen), facts ?? null, " ", element("a", { href: "#all" }, "Show all"));
  byId("story").replaceChildren(story);
  byId("story").hidden = view.chosen === null;
}

function showRows(target, columns, rows, offset = 0) {
  const turn = (to) => showRows(target, columns, rows, to);
  const page = [table(columns, rows.slice(offset, offset + ROWS)), pager(offset, ROWS, rows.length, turn)];
  target.replaceChildren(element("div", {}, rows.length ? page : muted("None.")));
}

function listEvents() {
  const kind = byId("kind").value;
  const inRange = ({ step }) => step >= view.from && step <= view.to;
  const involves = (event) => view.chosen === null || view.chosen in event.before || view.chosen in event.after;
  const rows = data.events.filter((event) => inRange(event) && involves(event) && (!kind || event.kind === kind));
  const size = (event) => Math.max(total(Object.values(event.before)), total(Object.values(event.after)));
  if (byId("order").value === "size") rows.sort((a, b) => size(b) - size(a));
  const all = eventCount(data.steps);
  const cut = all > data.events.length ? ` The table holds the ${count(data.events.length)} largest of ${count(all)}.` : "";
  const subject = view.chosen === null ? "" : ` of community #${view.chosen}`;
  byId("events-note").textContent = `${counted(rows.length, "event")}${subject} in these steps.${cut}`;
  const columns = {
    Step: (event) => shorten(stepLabel(event.step), 30),
    Kind: (event) => kindBadge(event.kind),
    "What happened": (event) =>
      eventSentence(event, (id, before) => communityChip(id, nameAt(id, event.step - (before ? 1 : 0)))),
  };
  showRows(byId("events"), columns, rows);
}

function listCommunities() {
  const text = byId("filter").value.trim().toLowerCase();
  const matches = ({ id, leaders }) =>
    text.replace("#", "") === `${id}` || leaders.some((leader) => leader.toLowerCase().includes(text));
  const rows = data.communities.filter(matches);
  const alive = data.communities.filter((community) => community.size).length;
  const living = alive < data.summary.communities ? `The ${count(alive)} largest of ` : "";
  const gone = count(data.communities.length - alive);
  byId("communities-note").textContent = `${living}${count(data.summary.communities)} at the end, and ${gone} that came and went.`;
  const columns = {
    Community: (community) => communityChip(community.id),
    "Leading members": (community) => joined(community.leaders.map(nodeName), ", "),
    "#At the end": (community) => (community.size ? count(community.size) : muted("gone")),
    "#At its peak": (community) => count(community.peak),
    Seen: (community) => muted(lifetime(community)),
  };
  showRows(byId("communities"), columns, rows);
}

function showRange(from, to) {
  const within = (step) => Math.max(0, Math.min(last, Math.round(step)));
  [view.from, view.to] = [within(Math.min(from, to)), within(Math.max(from, to))];
  [byId("from").selectedIndex, byId("to").selectedIndex] = [view.from, view.to];
  byId("earlier").disabled = view.from === 0;
  byId("later").disabled = view.to === last;
  byId("whole").disabled = view.from === 0 && view.to === last;
  drawTimeline();
  drawEventCounts();
  drawFlows();
  listEvents();
}

function pan(direction) {
  const step = direction * Math.ceil((view.to - view.from + 1) / 2);
  const shift = Math.max(-view.from, Math.min(last - view.to, step));
  showRange(view.from + shift, view.to + shift);
}

function readChoice() {
  const match = location.hash.match(/^#community=(\d+)$/);
  view.chosen = match ? Number(match[1]) : null;
}

function buildPage() {
  data.communities.sort((a, b) => b.size - a.size || b.peak - a.peak);
  if (data.events.length > 200) byId("order").value = "size";
  const { modularity, nodes, settings } = data.summary;
  const span = last ? `${counted(last + 1, "step")}, from ${stepLabel(0)} to ${stepLabel(last)}` : "One step";
  const end = `${counted(nodes, "node")} in ${counted(data.summary.communities, "community", "communities")}`;
  byId("subtitle").textContent = `${span}. It ends with ${end}, at modularity ${modularity.toFixed(3)}.`;
  const used = Object.entries(settings).filter(([, value]) => value !== null && value !== false);
  const words = used.map(([name, value]) => (value === true ? name : `${name} ${name === "window" ? duration(value) : value}`));
  byId("settings").textContent = `Made by ncgt-stream with ${words.join(", ")}.`;
  for (const [name, title] of Object.entries(SERIES)) {
    const figure = element("span", { id: `${name}-figure`, className: "figure" });
    const head = element("div", { className: "bar" }, element("h2", {}, title), figure);
    const chart = element("div", { id: `${name}-chart`, className: "chart" });
    byId("series").append(element("div", { className: "card" }, head, chart));
  }
  for (const step of data.steps.keys()) {
    for (const id of ["from", "to"]) byId(id).append(element("option", {}, stepLabel(step)));
  }
  byId("kind").append(...KINDS.map((kind) => element("option", {}, kind)));
  const smaller = total(data.columns.map((column) => column.find(([id]) => id === OTHERS)[1]));
  byId("others-label").hidden = !smaller;
  byId("others").checked = smaller < 0.3 * total(data.steps.map((step) => step.nodes));
}

function listen() {
  for (const chart of [...document.querySelectorAll("#series .chart"), byId("event-chart")]) {
    chart.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change) showRange(change["xaxis.range[0]"], change["xaxis.range[1]"]);
    });
    chart.on("plotly_doubleclick", () => showRange(0, last));
  }
  byId("alluvial").on("plotly_click", ({ points: [{ customdata: id }] }) => {
    location.hash = id < 0 || id === view.chosen ? "all" : `community=${id}`;
  });
  addEventListener("hashchange", () => {
    readChoice();
    drawFlows();
    listEvents();
    byId("flow-card").scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
  byId("from").onchange = byId("to").onchange = () => showRange(byId("from").selectedIndex, byId("to").selectedIndex);
  byId("earlier").onclick = () => pan(-1);
  byId("later").onclick = () => pan(1);
  byId("whole").onclick = () => showRange(0, last);
  byId("others").onchange = drawFlows;
  byId("kind").onchange = byId("order").onchange = listEvents;
  byId("filter").oninput = listCommunities;
  onThemeChange(() => showRange(view.from, view.to));
}

buildPage();
readChoice();
showRange(0, last);
listCommunities();
listen();
