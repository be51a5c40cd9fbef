// The look of a chart. A figure is plotly's `data` and `layout`, in the colours that the page has at the time.
"use strict";

/** Plotly reads a few HTML tags in its labels, links among them. Users' text reaches it only through this. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function figure(traces, { xaxis = {}, yaxis = {}, ...layout } = {}) {
  const axis = { gridcolor: theme("line"), zeroline: false, fixedrange: true, automargin: true };
  const font = { family: getComputedStyle(document.body).fontFamily, size: 11, color: theme("muted") };
  const hoverlabel = { bgcolor: theme("card"), bordercolor: theme("line"), align: "left" };
  const look = {
    font,
    paper_bgcolor: "rgba(0, 0, 0, 0)",
    plot_bgcolor: "rgba(0, 0, 0, 0)",
    margin: { l: 40, r: 8, t: 6, b: 22 },
    showlegend: false,
    dragmode: false,
    hoverlabel: { ...hoverlabel, font: { ...font, size: 12, color: theme("text") } },
    xaxis: { ...axis, showgrid: false, ...xaxis },
    yaxis: { ...axis, nticks: 5, ticklabelstandoff: 4, ...yaxis },
  };
  return { data: traces, layout: { ...look, ...layout } };
}

function draw(target, { data, layout }) {
  const size = { width: target.clientWidth, height: target.clientHeight };
  const config = { displayModeBar: false, showTips: false, doubleClick: false };
  return Plotly.react(target, data, { ...layout, ...size }, config);
}

/** One quantity over time. A count is filled down to zero, and cut off at `ceiling` if that is given. */
function seriesFigure(x, y, { isCount, labels, xaxis, ceiling, ...layout }) {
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
  return figure([trace], { ...layout, hovermode: "x", xaxis: { ...xaxis, showspikes: false }, yaxis });
}
