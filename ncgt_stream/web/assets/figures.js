// The report's charts over the steps, and how any figure is saved or printed.
"use strict";

const MOST_BARS = 100;
const SAVED_WIDTH = 1200;

/** A drag narrows the range, but only where it cannot be taken for a swipe. */
const dragMode = () => matchMedia("(pointer: fine) and (min-width: 700px)").matches && "zoom";

function stepAxis(width, { from, to }) {
  const slots = Math.max(2, Math.floor(width / (7 * Math.min(stepLabel(from).length, 20) + 45)));
  const every = Math.max(1, Math.ceil((to - from + 1) / slots));
  const tickvals = [];
  for (let step = from + Math.floor(every / 2); step <= to; step += every) tickvals.push(step);
  const ticktext = tickvals.map((step) => plain(shorten(stepLabel(step), 20)));
  return { tickvals, ticktext, tickangle: 0, range: [from - 0.5, to + 0.5], fixedrange: !dragMode() };
}

function timelineFigure(name, width, view) {
  const steps = data.steps.slice(view.from, view.to + 1);
  const x = steps.map((_, index) => view.from + index);
  const options = { labels: x.map(stepLabel), isCount: name !== "modularity", xaxis: stepAxis(width, view), dragmode: dragMode() };
  return seriesFigure(x, steps.map((step) => step[name]), options);
}

/** Counts the `events` that the table lists. Without a choice of communities it counts all, listed or not. */
function eventsFigure(width, view) {
  const stride = Math.ceil((view.to - view.from + 1) / Math.min(MOST_BARS, width / 6));
  const spans = [];
  for (let first = view.from; first <= view.to; first += stride) {
    const end = Math.min(first + stride - 1, view.to);
    const label = [...new Set([first, end])].map(stepLabel).join(" to ");
    spans.push({ label, middle: first + (stride - 1) / 2, steps: data.steps.slice(first, end + 1) });
  }
  const bars = KINDS.filter((kind) => !view.kind || kind === view.kind).map((kind) => {
    const y = spans.map(({ steps }) => (view.marked ? 0 : total(steps.map((step) => step.events[kind] ?? 0))));
    for (const event of view.marked ? view.events : []) y[Math.floor((event.step - view.from) / stride)] += event.kind === kind;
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
  const few = spans.every((_, index) => total(bars.map((bar) => bar.y[index])) < 5);
  return figure(bars.filter((bar) => total(bar.y)), {
    barmode: "stack",
    showlegend: true,
    dragmode: dragMode(),
    legend: { orientation: "h", traceorder: "normal", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    xaxis: stepAxis(width, view),
    yaxis: { rangemode: "nonnegative", dtick: few ? 1 : undefined },
  });
}

/** Downloads what `build(width)` gives, dark on white and of one size, whatever the screen and its theme. */
function saveFigure(build, format, title, height) {
  document.documentElement.classList.add("light");
  const { data: traces, layout } = build(SAVED_WIDTH);
  const heading = { text: plain(title), x: 0.01, font: { size: 15, color: theme("text") } };
  document.documentElement.classList.remove("light");
  const margin = { ...layout.margin, t: layout.showlegend ? 70 : 40, b: 36, r: Math.max(layout.margin.r, 24) };
  const onPaper = { ...layout, title: heading, margin, paper_bgcolor: "white", font: { ...layout.font, size: 12 } };
  const size = { width: SAVED_WIDTH, height, scale: format === "png" ? 2 : 1 };
  const filename = title.toLowerCase().replaceAll(/[^\p{L}\p{N}]+/gu, "-");
  return Plotly.downloadImage({ data: traces, layout: onPaper }, { format, filename, ...size });
}

/** Charts do not follow the print style by themselves, so the page takes on its paper form and draws again. */
function onPrint(redraw) {
  const change = (printing) => {
    if (printing === document.body.classList.contains("paper")) return;
    document.documentElement.classList.toggle("light", printing);
    document.body.classList.toggle("paper", printing);
    redraw();
  };
  addEventListener("beforeprint", () => change(true));
  addEventListener("afterprint", () => change(false));
  matchMedia("print").addEventListener("change", (event) => change(event.matches));
}
