// The explorer's side panel: a node and its game, a community, or the list of communities.
// Each function takes an answer of the API, and `chip`, which draws a community from its id.
"use strict";

const PAGE = 24;
const PLAYERS_SHOWN = 8;

const nodeLink = (id) => element("a", { href: `#${new URLSearchParams({ node: id })}` }, nodeName(id));
const heading = (text) => element("h3", {}, text);
const paragraph = (...children) => element("p", {}, children);
const gain = (value) => (!value ? "0" : value < 0.01 ? value.toExponential(2) : value.toPrecision(3));

const bidders = (node) => node.explanation.players.slice(0, PLAYERS_SHOWN).filter((player) => player.offer > 0);

function panelTitle(...children) {
  const close = element("a", { className: "close", href: "#", ariaLabel: "Close" }, "×");
  return element("div", { className: "bar" }, element("h2", {}, children), close);
}

/** Tells a community's run of growth, or of shrinkage, as one event. */
function condensed(events) {
  const [kept, latest] = [new Set(), new Map()];
  for (const event of events) {
    const earlier = latest.get(event.community);
    const goesOn = earlier?.kind === event.kind && ["growth", "shrinkage"].includes(event.kind);
    const told = goesOn && kept.delete(earlier) ? { ...event, before: earlier.before } : event;
    for (const id of Object.keys({ ...event.before, ...event.after })) latest.set(Number(id), told);
    kept.add(told);
  }
  return [...kept];
}

function eventItem(event, chip) {
  const date = new Date(1000 * (event.time ?? NaN));
  const today = date.toDateString() === new Date().toDateString();
  const when = isNaN(date) ? "" : today ? date.toLocaleTimeString("en-GB") : date.toISOString().slice(0, 10);
  const time = element("time", { title: when && date.toString() }, when);
  const item = element("li", {}, element("div", {}, kindBadge(event.kind), time), eventSentence(event, chip));
  item.dataset.kind = event.kind;
  return item;
}

function verdict(node, chip) {
  const { players, winner, pending } = node.explanation;
  if (!node.degree) return ["It has no ties to other nodes, so it stands alone."];
  if (pending && winner === null) return ["No community gains by having it, so it is due to stand alone."];
  if (pending) return [chip(winner), " now makes the best offer, so the node is due to move there."];
  if (winner === null) return ["No community gains by having it, so there is no offer to take."];
  const own = players.find((player) => player.community === winner) ?? players[0];
  const rival = players.find((player) => player !== own && player.offer > 0);
  const ties = ` It holds ${percent(own.influence)} of the node's ties.`;
  if (!rival) return [chip(winner), " is the only community that gains by having it.", ties];
  const ratio = own.offer / rival.offer;
  const margin = ratio < 1.005 ? " offers as much as " : ` offers ${count(ratio)} times as much as `;
  return [chip(winner), margin, chip(rival.community), ", the runner-up.", ties];
}

function nodePanel(node, chip) {
  const game = node.explanation;
  const players = game.players.slice(0, PLAYERS_SHOWN);
  const columns = {
    Player: (player) => chip(player.community),
    "#Ties": (player) => count(player.weight),
    "#Offer": (player) => (player.offer > 0 ? gain(player.offer) : muted("rejects")),
    "#Shapley": (player) => gain(player.shapley),
    "#Share": (player) => percent(player.share),
    "#Influence": (player) => percent(player.influence),
  };
  const hidden = game.player_count - players.length;
  const similarity = game.similarity === null ? "" : `, with whom it shares ${percent(game.similarity)} of its neighbours`;
  return [
    panelTitle(node.id),
    paragraph("In ", chip(node.community), `, with ${counted(node.degree, "neighbour")}.`),
    heading("Why is this node here?"),
    element("p", { id: "verdict" }, verdict(node, chip)),
    node.degree > 0 && [
      bidders(node).length > 0 && element("div", { id: "game", style: `height: ${46 + 26 * bidders(node).length}px` }),
      table(columns, players),
      hidden > 0 && paragraph(muted(`And ${counted(hidden, "more player")}, with no better offers.`)),
      paragraph(
        muted(
          "An offer is the modularity that a community gains with the node. The Shapley value is its fair part ",
          `of the best offer; the node's own part is ${gain(game.node_shapley)}.`,
        ),
      ),
    ],
    heading("Place in the community tree"),
    node.parent === null
      ? paragraph("It is a root.")
      : paragraph(`On level ${count(node.level)}, below `, nodeLink(node.parent), `${similarity}.`),
  ];
}

function drawGame(target, node) {
  const players = bidders(node);
  const bars = (name, field, opacity) => ({
    type: "bar",
    orientation: "h",
    name,
    y: players.map((player) => `#${player.community} `),
    x: players.map((player) => player[field]),
    marker: { color: players.map((player) => colour(player.community, opacity)) },
    hovertemplate: `${name} %{x:.3g}<extra></extra>`,
  });
  draw(target, [bars("Offer", "offer", 0.35), bars("Shapley value", "shapley", 1)], {
    barmode: "overlay",
    showlegend: true,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", itemclick: false },
    margin: { l: 10, r: 14, t: 24, b: 20 },
    xaxis: { showgrid: true, rangemode: "tozero", exponentformat: "e", minexponent: 2, nticks: 5 },
    yaxis: { autorange: "reversed", type: "category", showgrid: false, nticks: 0 },
  });
}

function lineage(events, chip) {
  const items = condensed(events).reverse().map((event) => eventItem(event, chip));
  return items.length > 0 && [heading("Lineage"), element("ol", { className: "events" }, items)];
}

function communityPanel(community, chip, turn) {
  const inside = community.volume ? (2 * community.internal_weight) / community.volume : 0;
  const largest = (title, shown, all) => heading(all > shown ? `${title} (top ${shown} of ${count(all)})` : title);
  const neighbours = { Community: (tie) => chip(tie.community), "#Weight of ties": (tie) => count(tie.weight) };
  const blocks = { "Led by": (block) => nodeLink(block.leader), "#Members": (block) => count(block.size) };
  return [
    panelTitle(chip(community.id)),
    paragraph(`${counted(community.size, "member")}, with ${percent(inside)} of their ties inside.`),
    heading("Members, best connected first"),
    element("div", { className: "members" }, community.members.map(nodeLink)),
    pager(community.offset, PAGE, community.size, turn),
    community.neighbour_count > 0 && [
      largest("Neighbours", 5, community.neighbour_count),
      table(neighbours, community.neighbours.slice(0, 5)),
    ],
    community.block_count > 1 && [
      largest("Blocks within it", 5, community.block_count),
      table(blocks, community.blocks.slice(0, 5)),
    ],
    lineage(community.lineage, chip),
  ];
}

function listPanel(page, chip, turn) {
  const columns = {
    Community: (community) => chip(community.id),
    "Other leading members": (community) => joined(community.leaders.slice(1).map(nodeLink), ", "),
    "#Members": (community) => count(community.size),
  };
  return [panelTitle("All communities"), table(columns, page.communities), pager(page.offset, PAGE, page.total, turn)];
}
