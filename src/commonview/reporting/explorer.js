// The page's plots and its search. Names from a user's files are only ever set as text.
"use strict";

const MOST_FOR_SVG = 5000;
const MOST_FOUND = 25;

async function unpacked(element) {
  const bytes = Uint8Array.from(atob(element.textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

// Plotly reads some markup in its labels, and decodes these three entities.
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const numbers = ({ step, values }) => values.map((value) => (value === null ? null : value * step));

function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

function traces(data, rows, x, y, column) {
  const size = Math.max(2, Math.min(8, 120 / Math.sqrt(rows.length)));
  const trace = (places, marker, describe) => ({
    type: rows.length > MOST_FOR_SVG ? "scattergl" : "scatter",
    mode: "markers",
    x: places.map((i) => x[i]),
    y: places.map((i) => y[i]),
    text: places.map((i) => plain(data.ids[rows[i]]) + describe(rows[i])),
    hoverinfo: "text",
    marker: { size, ...marker },
  });
  const all = rows.map((_, i) => i).filter((i) => x[i] !== null && y[i] !== null);
  if (!column) return [trace(all, { color: data.colours[0] }, () => "")];
  const value = (i) => column.values[rows[i]];
  const rest = all.filter((i) => value(i) === (column.levels ? -1 : null));
  const found = [{ ...trace(rest, { color: "#ccc" }, () => ""), name: "other or none" }];
  if (!column.levels) {
    const known = all.filter((i) => value(i) !== null);
    const marker = { color: known.map(value), colorscale: "Viridis", colorbar: { thickness: 10 } };
    found.push({ ...trace(known, marker, (row) => `<br>${column.values[row]}`), showlegend: false });
  }
  const symbols = ["circle", "square", "triangle-up", "diamond"];
  (column.levels ?? []).forEach((level, code) => {
    const marker = { color: data.colours[code % data.colours.length], symbol: symbols[code % 4] };
    const own = all.filter((i) => value(i) === code);
    found.push({ ...trace(own, marker, () => `<br>${plain(level)}`), name: plain(level) });
  });
  return found.filter((each) => each.x.length);
}

function draw(place, points, title, xTitle, yTitle) {
  const axis = (text) => ({ title: { text: plain(text), standoff: 6 }, zeroline: false });
  const layout = {
    title: { text: title, font: { size: 14 } },
    xaxis: axis(xTitle),
    yaxis: axis(yTitle),
    height: 370,
    margin: { l: 50, r: 10, t: title ? 34 : 10, b: 45 },
    legend: { orientation: "h", y: -0.2, yanchor: "top", itemsizing: "constant" },
    hovermode: "closest",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  };
  return Plotly.react(place, points, layout, { responsive: true, displayModeBar: false });
}

function plots(section, data) {
  const [colour, pair] = [".colour", ".pair"].map((name) => section.querySelector(name));
  const places = (name, items) => items.map(() => add(section.querySelector(name), "div"));
  const [samples, views] = [places(".samples", data.pairs), places(".views", data.byView)];
  const every = data.ids.map((_, i) => i);
  data.columns.forEach((column, i) => (add(colour, "option", column.name).value = i));
  add(colour, "option", "nothing").value = -1;
  add(pair, "option", "two that share it").value = "";
  data.views.forEach((first, a) =>
    data.views.slice(a + 1).forEach((second, b) => {
      add(pair, "option", `${first} and ${second}`).value = [a, a + b + 1];
    }),
  );
  pair.parentElement.hidden = data.views.length < 3;
  const redraw = () => {
    const column = data.columns[colour.value];
    const first = data.pairs.map(([i, j], k) => {
      const [x, y] = [numbers(data.scores[i]), j ? numbers(data.scores[j]) : every];
      const points = traces(data, every, x, y, column);
      return draw(samples[k], points, "", data.titles[i], j ? data.titles[j] : "Sample");
    });
    const second = data.byView.map(({ component, closest, scores }, k) => {
      const [a, b] = pair.value ? pair.value.split(",") : closest;
      const points = traces(data, data.compared, numbers(scores[a]), numbers(scores[b]), column);
      return draw(views[k], points, data.titles[component], data.views[a], data.views[b]);
    });
    return Promise.all([...first, ...second]);
  };
  colour.onchange = pair.onchange = redraw;
  return redraw();
}

function search(section, data) {
  const { components, names, views, loadings, drivers } = data.features;
  const [box, table, count] = ["input", ".found", ".count"].map((n) => section.querySelector(n));
  const lower = names.map((name) => name.toLowerCase());
  box.oninput = () => {
    const wanted = box.value.trim().toLowerCase();
    const found = lower.flatMap((name, i) => (name.includes(wanted) ? [i] : []));
    found.sort((i, j) => (lower[j] === wanted) - (lower[i] === wanted));
    table.replaceChildren();
    const header = add(table, "tr");
    for (const name of ["Feature", "View", ...components.map((j) => data.titles[j])]) {
      add(header, "th", name);
    }
    for (const i of found.slice(0, wanted ? MOST_FOUND : 10)) {
      const row = add(table, "tr");
      add(row, "td", names[i]).className = "name";
      add(row, "td", data.views[views[i]]);
      components.forEach((_, k) => {
        const loading = (loadings[k][i] / 100).toFixed(2).replace("-", "−");
        add(row, "td", loading + (drivers[k][i] ? " *" : ""));
      });
    }
    count.textContent = `${table.rows.length - 1} of ${found.length.toLocaleString("en")} shown.`;
  };
  box.oninput();
}

(async () => {
  add(document.head, "script", await unpacked(document.getElementById("plotly-library")));
  for (const section of document.querySelectorAll(".explorer")) {
    const source = section.querySelector("script");
    const isPlain = source.type === "application/json";
    const data = JSON.parse(isPlain ? source.textContent : await unpacked(source));
    search(section, data);
    await plots(section, data);
  }
  document.body.classList.add("drawn");
})();
