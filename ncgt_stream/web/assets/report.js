// The report. The address holds the range, the filter and what is followed, and they govern every chart and table.
"use strict";

const ROWS = 15;
const ROWS_ON_PAPER = 100;
const SERIES = { modularity: "Modularity", communities: "Communities", nodes: "Nodes", edges: "Edges" };
const FIGURES = {
  ...Object.fromEntries(
    Object.entries(SERIES).map(([name, title]) => [`${name}-chart`, { title, build: (...given) => timelineFigure(name, ...given) }]),
  ),
  alluvial: { title: "Where the members went", build: alluvialFigure, height: 700 },
  "event-chart": { title: "Events", build: eventsFigure },
};

const smaller = total(data.columns.map((column) => column.find(([id]) => id === OTHERS)[1]));
const address = () => new URLSearchParams(location.hash.slice(1));
const within = (step) => Math.max(0, Math.min(last, Math.round(step)));
const involved = (event) => Object.keys({ ...event.before, ...event.after }).map(Number);
let view;

/** A community's life and a step on either side, within the range if they meet. */
function rangeAround(id, from, to) {
  const life = lives.has(id) && lifeWithin(lives.get(id), 0, last);
  if (!life) return [from, to];
  const [first, end] = [within(life.from - 1), within(life.to + 1)];
  return life.from > to || life.to < from ? [first, end] : [Math.max(from, first), Math.min(to, end)];
}

function readView() {
  const place = address();
  const whole = (name) => (/^\d+$/.test(place.get(name)) ? Number(place.get(name)) : null);
  const [community, filter, name] = [whole("community"), (place.get("filter") ?? "").trim(), place.get("node")];
  const usual = rangeAround(community, 0, last);
  const [from, to] = ["from", "to"].map((end, i) => (whole(end) ? within(whole(end) - 1) : usual[i])).sort((a, b) => a - b);
  const node = data.paths.names.indexOf(name);
  const stays = node < 0 ? [] : staysOf(node, from, to);
  const kind = KINDS.includes(place.get("kind")) ? place.get("kind") : "";
  const matched = filter ? findCommunities(filter, from, to) : null;
  const chosen = community !== null ? [community] : node < 0 ? matched : stays.map((stay) => stay.value);
  const marked = chosen && new Set([...chosen].filter((id) => id !== ABSENT && (!matched || matched.has(id))));
  const events = data.events.filter(
    (event) => event.step >= from && event.step <= to && (!kind || event.kind === kind) && (!marked || involved(event).some((id) => marked.has(id))),
  );
  const order = ["time", "size"].find((known) => known === place.get("order")) ?? (data.events.length > 200 && !marked ? "size" : "time");
  const others = place.has("others") ? place.get("others") === "true" : smaller < 0.3 * total(data.steps.map((step) => step.nodes));
  return { from, to, community, name, node, stays, filter, kind, order, others, marked, events };
}

/** The present address with some changes. null removes a part. */
function linkTo(changes) {
  const parts = Object.entries({ ...Object.fromEntries(address()), ...changes });
  return `#${new URLSearchParams(parts.filter(([, value]) => value !== null && value !== ""))}`;
}

function change(changes) {
  history.replaceState(null, "", linkTo(changes));
  render();
}

const range = (from, to) => ({ from: within(from) + 1, to: within(to) + 1 });
const followLink = (id) => linkTo({ community: id, filter: null, ...range(...rangeAround(id, view.from, view.to)) });
const chipAt = (id, step) => communityChip(id, nameAt(id, step), followLink(id));
const nodeLink = (name) => element("a", { href: linkTo({ node: name, community: null, filter: null }), key: name }, nodeName(name));
const during = ({ from, to }) => [...new Set([from, to])].map((step) => shorten(stepLabel(step), 30)).join(" to ");

function showRows(target, columns, rows, offset = 0) {
  const size = document.body.classList.contains("paper") ? ROWS_ON_PAPER : ROWS;
  const turn = (to) => showRows(target, columns, rows, to);
  show(target, rows.length ? [table(columns, rows.slice(offset, offset + size)), pager(offset, size, rows.length, turn)] : muted("None."));
}

function tellCommunity() {
  const { community: id, from, to } = view;
  byId("story").hidden = id === null;
  if (id === null) return;
  const leave = element("a", { href: linkTo({ community: null, from: null, to: null }), className: "screen" }, "Show all");
  const [life, part] = lives.has(id) ? [lifeWithin(lives.get(id), 0, last), lifeWithin(lives.get(id), from, to)] : [];
  if (!life) return show(byId("story"), `This report has no community #${id}. `, leave);
  const leaders = part ? succession(id, part.from, part.to) : [];
  const longest = new Set(leaders.toSorted((a, b) => b.to - b.from - (a.to - a.from)).slice(0, ROWS));
  const reigns = leaders.filter((run) => longest.has(run)).map((run) => [nodeLink(run.value), muted(` (${during(run)})`)]);
  const brief = leaders.length > ROWS ? `, with ${counted(leaders.length - ROWS, "shorter spell")} among them` : "";
  const drawn = data.columns.slice(from, to + 1).some((column) => column.some(([other]) => other === id));
  show(
    byId("story"),
    communityChip(id, null, followLink(id)),
    ` lived ${life.from < life.to ? "from" : "at"} ${during(life)}, with ${counted(life.peak, "member")} at its peak. `,
    reigns.length > 0 && ["Led by ", joined(reigns, ", then "), `${brief}. `],
    !drawn && (part ? "It is too small to be drawn. " : "That is outside these steps. "),
    leave,
  );
}

function tellNode() {
  const { name, node, stays } = view;
  byId("path").hidden = name === null;
  if (name === null) return;
  const absent = data.paths.complete ? " is at no step of this history. " : " is not among the nodes that this report traces. ";
  const visited = new Set(stays.map((stay) => stay.value).filter((id) => id !== ABSENT)).size;
  const found = ` was in ${counted(visited, "community", "communities")} in these steps. `;
  const leave = element("a", { href: linkTo({ node: null }), className: "screen" }, "Stop tracing");
  show(byId("path-title"), element("strong", {}, nodeName(name)), node < 0 ? absent : found, leave);
  byId("stays").hidden = node < 0;
  const place = (stay) => (stay.value === ABSENT ? muted("not in the graph") : chipAt(stay.value, stay.to));
  showRows(byId("stays"), { Steps: during, "Its community": place }, stays);
}

function listEvents() {
  const size = (event) => Math.max(total(Object.values(event.before)), total(Object.values(event.after)));
  const rows = view.order === "size" ? view.events.toSorted((a, b) => size(b) - size(a)) : view.events;
  const all = eventCount(data.steps);
  const cut = all > data.events.length ? ` The table holds the ${count(data.events.length)} largest of ${count(all)}.` : "";
  const subject = view.marked ? ` of ${counted(view.marked.size, "community", "communities")}` : "";
  byId("events-note").textContent = `${counted(rows.length, "event")}${subject} in these steps.${cut}`;
  const since = ({ kind, step, since_step: first }) =>
    first < 0 ? step > 0 && "the start" : (first < step - 1 || kind === "growth" || kind === "shrinkage") && stepLabel(first);
  const columns = {
    Step: (event) => shorten(stepLabel(event.step), 30),
    Kind: (event) => kindBadge(event.kind),
    "What happened": (event) => eventSentence(event, (id, before) => chipAt(id, before ? event.since_step : event.step), since(event)),
  };
  showRows(byId("events"), columns, rows);
}

function listCommunities() {
  const partners = view.community === null ? [] : view.events.flatMap(involved);
  const listed = view.marked ? new Set([...view.marked, ...partners]) : lives.keys();
  const rows = [...listed].flatMap((id) => (lives.has(id) && lifeWithin(lives.get(id), view.from, view.to)) || []);
  rows.sort((a, b) => (b.id === view.community) - (a.id === view.community) || b.size - a.size || b.peak - a.peak || a.id - b.id);
  const alive = rows.filter((row) => row.size).length;
  const cut = data.communities.total > lives.size ? ` The table holds the ${count(lives.size)} largest of ${count(data.communities.total)}.` : "";
  byId("communities-note").textContent = `${count(alive)} at ${stepLabel(view.to)}, and ${count(rows.length - alive)} gone by then.${cut}`;
  const columns = {
    Community: (row) => communityChip(row.id, null, followLink(row.id)),
    "Leading members when last seen": (row) => joined(leadersAt(row.id, row.to).map(nodeLink), ", "),
    "#Last step": (row) => (row.size ? count(row.size) : muted("gone")),
    "#Peak": (row) => count(row.peak),
    Seen: (row) => muted(during(row)),
  };
  showRows(byId("communities"), columns, rows);
}

function render() {
  view = readView();
  const { from, to } = view;
  [byId("from").selectedIndex, byId("to").selectedIndex] = [from, to];
  [byId("kind").value, byId("order").value, byId("others").checked] = [view.kind, view.order, view.others];
  if (byId("filter").value.trim() !== view.filter) byId("filter").value = view.filter;
  [byId("earlier").disabled, byId("later").disabled, byId("whole").disabled] = [!from, to === last, !from && to === last];
  byId("shown").textContent = `Shown: ${during(view)}${view.filter && `, for "${view.filter}"`}.`;
  for (const name of Object.keys(SERIES)) {
    const value = data.steps[to][name];
    byId(`${name}-figure`).textContent = name === "modularity" ? value.toFixed(3) : count(value);
  }
  const { stride } = stepsShown(from, to, byId("alluvial").clientWidth);
  const hint = element("span", { className: "screen" }, stride > 1 && "Narrow the range for more. ", "Choose a bar to follow it.");
  show(byId("flow-note"), stride > 1 && `One step in ${stride} is shown. `, hint);
  tellCommunity();
  tellNode();
  listEvents();
  listCommunities();
  byId("event-chart").hidden = !view.events.length;
  for (const [id, { build }] of Object.entries(FIGURES)) draw(byId(id), build(byId(id).clientWidth || SAVED_WIDTH, view));
}

function duration(seconds) {
  const [unit, size] = Object.entries({ d: 86400, h: 3600, m: 60 }).find(([, size]) => seconds % size === 0) ?? ["s", 1];
  return `${seconds / size}${unit}`;
}

function describeRun() {
  const { modularity, nodes, communities, settings } = data.summary;
  const span = last ? `${counted(last + 1, "step")}, from ${stepLabel(0)} to ${stepLabel(last)}` : "One step";
  const end = `${counted(nodes, "node")} in ${counted(communities, "community", "communities")}`;
  const zones = [...new Set(data.steps.flatMap((step) => step.label.match(MOMENT)?.[3] ?? []))].map((zone) => `UTC${zone.replace("Z", "")}`);
  const ends = zones.length ? ` Dates are the ends of steps, at 00:00 unless a time is given (${zones.join(" or ")}).` : "";
  byId("subtitle").textContent = `${span}. It ends with ${end}, at modularity ${modularity.toFixed(3)}.${ends}`;
  const used = Object.entries(settings).filter(([, value]) => value !== null && value !== false);
  const word = ([name, value]) => (value === true ? name : `${name} ${["window", "half_life"].includes(name) ? duration(value) : value}`);
  const traced = data.paths.complete ? "" : ` It traces the first ${count(data.paths.names.length)} nodes to appear; the history table has all.`;
  byId("settings").textContent = `Made by ncgt-stream with ${used.map(word).join(", ").replaceAll("_", "-")}.${traced}`;
}

function buildPage() {
  for (const [name, title] of Object.entries(SERIES)) {
    const head = element("div", { className: "bar" }, element("h2", {}, title), element("span", { id: `${name}-figure`, className: "figure" }));
    byId("series").append(element("div", { className: "card" }, head, element("div", { id: `${name}-chart`, className: "chart" })));
  }
  for (const [id, { title, build, height = 400 }] of Object.entries(FIGURES)) {
    const button = (format) => {
      const onclick = () => saveFigure((width) => build(width, view), format.toLowerCase(), `${title}, ${during(view)}`, height);
      return element("button", { onclick, ariaLabel: `Save ${title} as ${format}` }, format);
    };
    byId(id).closest(".card").querySelector(".bar").append(element("span", { className: "save screen" }, ["SVG", "PNG"].map(button)));
  }
  for (const step of data.steps.keys()) {
    for (const id of ["from", "to"]) byId(id).append(element("option", {}, stepLabel(step)));
  }
  byId("kind").append(...KINDS.map((kind) => element("option", {}, kind)));
  byId("others-label").hidden = !smaller;
}

function pan(direction) {
  const step = direction * Math.ceil((view.to - view.from + 1) / 2);
  const shift = Math.max(-view.from, Math.min(last - view.to, step));
  change(range(view.from + shift, view.to + shift));
}

function listen() {
  for (const chart of [...document.querySelectorAll("#series .chart"), byId("event-chart")]) {
    chart.on("plotly_relayout", (drag) => "xaxis.range[0]" in drag && change(range(drag["xaxis.range[0]"], drag["xaxis.range[1]"])));
    chart.on("plotly_doubleclick", () => change(range(0, last)));
  }
  byId("alluvial").on("plotly_click", ({ points: [{ customdata: id }] }) => {
    location.hash = id < 0 || id === view.community ? linkTo({ community: null, ...range(view.from, view.to) }) : followLink(id);
  });
  addEventListener("hashchange", () => {
    render();
    byId("flow-card").scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
  const { names } = data.paths;
  const best = (text) => (names.includes(text) ? text : (names[findNodes(text.trim())[0]] ?? text.trim()));
  const suggestions = (text) => findNodes(text).slice(0, 10).map((number) => nodeLink(names[number]));
  suggesting(byId("search"), suggestions, (text) => text.trim() && (location.hash = nodeLink(best(text)).hash));
  byId("from").onchange = byId("to").onchange = () => change(range(byId("from").selectedIndex, byId("to").selectedIndex));
  byId("earlier").onclick = () => pan(-1);
  byId("later").onclick = () => pan(1);
  byId("whole").onclick = () => change(range(0, last));
  byId("others").onchange = () => change({ others: byId("others").checked });
  for (const id of ["kind", "order"]) byId(id).onchange = () => change({ [id]: byId(id).value });
  let waiting, width = innerWidth;
  const soon = (action) => {
    clearTimeout(waiting);
    waiting = setTimeout(action, 200);
  };
  byId("filter").oninput = () => soon(() => change({ filter: byId("filter").value.trim() }));
  addEventListener("resize", () => width !== (width = innerWidth) && soon(render));
  onThemeChange(render);
  onPrint(render);
}

describeRun();
buildPage();
render();
listen();
