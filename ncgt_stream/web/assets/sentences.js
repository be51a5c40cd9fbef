// Lifecycle events as sentences. Every number in one is a size or a flow of its event, or a sum of them.
"use strict";

const NAMED = 3;

/** `chip(id, isBefore)` draws a community as it was before the event or after. `since` says when its span began. */
function eventSentence(event, chip, since) {
  const { community, flows = [] } = event;
  const sized = (side) => {
    const entries = Object.entries(event[side]).sort((a, b) => b[1] - a[1]);
    const named = entries.slice(0, NAMED).map(([id, size]) => [chip(Number(id), side === "before"), muted(`\u00a0(${count(size)})`)]);
    return joined(entries.length > NAMED ? [...named, `${entries.length - NAMED} more`] : named, " and ");
  };
  const leaving = flows.filter(([from]) => from === community).map(([, to, nodes]) => [to, nodes]);
  const joining = flows.filter(([, to]) => to === community).map(([from, , nodes]) => [from, nodes]);
  const outside = (parts) => parts.find(([id]) => id === null)?.[1] ?? 0;
  const spread = (parts, word, isBefore, beyond) => {
    const within = parts.filter(([id]) => id !== null).sort((a, b) => b[1] - a[1]);
    const rest = total(within.slice(NAMED).map(([, nodes]) => nodes));
    const named = within.slice(0, NAMED).map(([id, nodes]) => [`${count(nodes)} ${word} `, chip(id, isBefore)]);
    const others = rest ? [`${count(rest)} ${word} ${counted(within.length - NAMED, "other")}`] : [];
    return joined([...named, ...others, ...(outside(parts) ? [`${count(outside(parts))} ${beyond}`] : [])], ", ");
  };
  const [before, after] = [event.before[community], event.after[community]];
  const ofWhom = (parts, what) => (parts.length ? `, of whom ${count(outside(parts))} ${what}` : "");
  const sentence = {
    birth: () => [chip(community, false), ` formed with ${counted(after, "member")}`, ofWhom(joining, "entered the graph")],
    death: () => [chip(community, true), ` ended with ${counted(before, "member")}`, ofWhom(leaving, "left the graph")],
    merge: () => [sized("before"), " became ", sized("after")],
    split: () => [sized("before"), " split into ", sized("after")],
    scatter: () => [sized("before"), " scattered: ", spread(leaving, "to", false, "out of the graph")],
    regroup: () => [sized("after"), " regrouped: ", spread(joining, "from", true, "new to the graph")],
    growth: () => [chip(community, false), ` grew from ${count(before)} to ${count(after)}`],
    shrinkage: () => [chip(community, false), ` shrank from ${count(before)} to ${count(after)}`],
  };
  return element("span", { className: "sentence" }, sentence[event.kind](), since ? muted(` since ${since}`) : null);
}
