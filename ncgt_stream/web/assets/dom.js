// Builds elements, and brings those on the page up to date in place.
// Ids are users' text. They reach the page only as text nodes and attribute values.
"use strict";

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(Infinity).filter((child) => child !== null && child !== false));
  return made;
}

/** Makes the children of `target` like `content`, and keeps the nodes that it can, so that focus, a click under
 * way and selected text survive. A node is known by its `key`, or else by its address or its tag. */
function show(target, ...content) {
  patch(target, element("div", {}, content), getSelection());
}

function patch(target, model, selection) {
  const keyOf = (node) => `${node.nodeName} ${node.key ?? node.getAttribute?.("href") ?? ""}`;
  const selected = (node) => !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
  const spare = new Map();
  for (const node of target.childNodes) spare.set(keyOf(node), [...(spare.get(keyOf(node)) ?? []), node]);
  const wanted = [...model.childNodes].map((fresh) => {
    const node = spare.get(keyOf(fresh))?.shift();
    if (!node) return fresh;
    if (node instanceof Text) {
      if (node.data !== fresh.data && !selected(node)) node.data = fresh.data;
      return node;
    }
    for (const { name } of [...node.attributes]) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    node.onclick = fresh.onclick;
    patch(node, fresh, selection);
    return node;
  });
  // Moving a node costs it the focus and the selection, so the others are arranged around the one that has them.
  if ([...target.childNodes].filter(selected).length > 1) return;
  for (const node of [...spare.values()].flat()) node.remove();
  const kept = wanted.filter((node) => node.parentNode === target);
  const fixed = kept.find((node) => selected(node) || node.contains(document.activeElement)) ?? kept[0];
  if (!fixed) return target.append(...wanted);
  const place = wanted.indexOf(fixed);
  for (let i = place - 1; i >= 0; i--) if (wanted[i].nextSibling !== wanted[i + 1]) wanted[i + 1].before(wanted[i]);
  for (let i = place + 1; i < wanted.length; i++) if (wanted[i - 1].nextSibling !== wanted[i]) wanted[i - 1].after(wanted[i]);
}

const muted = (...children) => element("span", { className: "muted" }, children);
const nodeName = (id) => element("span", { className: "name", title: id }, id);
const joined = (items, separator) => items.map((item, index) => [index ? separator : null, item]);
const kindBadge = (kind) => element("span", { className: "kind", style: `color: var(--${kind})` }, kind);

/** A link to a community: its colour, its leading member if known, and its id. */
function communityChip(id, leader, href) {
  const dot = element("span", { className: "dot", style: `background: ${colour(id)}` });
  const text = leader == null ? `#${id}` : [nodeName(asLabel(leader)), element("small", {}, ` #${id}`)];
  return element("a", { className: "chip", href, key: id }, dot, text);
}

/** `columns` maps each heading to a function of a row. A heading that starts with # holds numbers. */
function table(columns, rows, keyOf = () => "") {
  const cells = (tag, content) =>
    Object.entries(columns).map(([heading, value]) =>
      element(tag, { className: heading.startsWith("#") ? "number" : "" }, content(heading, value)),
    );
  const head = element("tr", {}, cells("th", (heading) => heading.replace(/^#/, "")));
  const body = rows.map((row) => element("tr", { key: keyOf(row) }, cells("td", (_, value) => value(row))));
  const whole = element("table", {}, element("thead", {}, head), element("tbody", {}, body));
  return element("div", { className: "scrolls", key: Object.keys(columns).join() }, whole);
}

/** The start of the last page, if `offset` lies beyond it. */
const pageWithin = (offset, size, length) => (offset < length ? offset : Math.max(0, size * Math.floor((length - 1) / size)));

function pager(offset, size, length, turn) {
  if (length <= size && !offset) return null;
  const button = (text, to, disabled) => element("button", { disabled, onclick: () => turn(to) }, text);
  const place = `${count(offset + 1)} to ${count(Math.min(offset + size, length))} of ${count(length)}`;
  const buttons = [button("Previous", Math.max(0, offset - size), !offset), button("Next", offset + size, offset + size >= length)];
  return element("div", { className: "bar pager", key: "pager" }, muted(place), buttons);
}

/** A search field with a list of links below it, which the arrow keys go through. `find` gives the links. */
function suggesting(form, find, open) {
  const [field, list] = [form.querySelector("input"), form.querySelector(".matches")];
  let typing;
  const suggest = async () => {
    const text = field.value.trim();
    const links = text ? await find(text) : [];
    if (text !== field.value.trim() || document.activeElement !== field) return;
    list.replaceChildren(...(links.length ? links : [muted("No node has that in its id.")]));
    list.hidden = !text;
  };
  field.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(suggest, 200);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    clearTimeout(typing);
    field.blur();
    list.hidden = true;
    if (field.value) open(field.value);
  };
  form.onkeydown = (event) => {
    const stops = [field, ...list.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") list.hidden = true;
    if (!step) return;
    event.preventDefault();
    stops[stops.indexOf(document.activeElement) + step]?.focus();
  };
  addEventListener("click", (event) => event.target === field || (list.hidden = true));
}
