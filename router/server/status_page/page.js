// Asks the router for status.json every second, and shows it. The charts' history lives only in this page.

const HISTORY_SECONDS = 300;
const points = [];
let previous = null;

const onRing = (ranges) =>
  ranges.filter(([begin]) => begin < RING_SLOTS).map(([begin, end]) => [begin, Math.min(end, RING_SLOTS)]);
const ringSlots = (ranges) => sum(onRing(ranges), ([begin, end]) => end - begin);
const DATABASES = Array.from({ length: 15 }, (_, i) => i + 1);
const holds = (ranges, database) =>
  ranges.some(([begin, end]) => begin <= RING_SLOTS + database && RING_SLOTS + database < end);
const primaries = (status) => status.nodes.filter((node) => node.role === "primary");
const dot = (shard) => html("span", { class: "dot", style: { background: colorOf(shard) } });
const pill = (tone, text) => html("span", { class: `pill ${tone}` }, text);

// As Prometheus does it: along a straight line within the bucket.
function quantile(share, counts, bounds) {
  let rank = share * sum(counts, (n) => n);
  if (rank === 0) return null;
  for (const [i, bound] of bounds.entries()) {
    const lower = bounds[i - 1] ?? 0;
    if (rank <= counts[i]) return lower + ((bound - lower) * rank) / counts[i];
    rank -= counts[i];
  }
  return bounds.at(-1);
}

function record(status) {
  const now = status.traffic;
  const before = previous?.router === status.router ? previous.traffic : null;
  previous = status;
  // A new process has another clock, and CONFIG RESETSTAT takes the counts back.
  if (!before) points.length = 0;
  const known = before !== null && now.commands >= before.commands;
  const rate = (name) => (known ? (1000 * Math.max(0, now[name] - before[name])) / (now.millis - before.millis) : null);
  const counts = now.latency_counts.map((n, i) => (known ? Math.max(0, n - before.latency_counts[i]) : 0));
  const reads = rate("hits") + rate("misses");
  points.push({
    seconds: now.millis / 1000,
    commands: rate("commands"),
    errors: rate("errors"),
    evicted: rate("evicted"),
    median: quantile(0.5, counts, now.latency_bounds_micros),
    tail: quantile(0.99, counts, now.latency_bounds_micros),
    hitRatio: reads > 0 ? rate("hits") / reads : null,
    memory: sum(primaries(status), (node) => node.used_memory),
  });
  while (points[0].seconds < points.at(-1).seconds - HISTORY_SECONDS) points.shift();
}

function showCharts(status) {
  const latest = (name, format) => (points.at(-1)[name] === null ? "–" : format(points.at(-1)[name]));
  const card = (id, options, unit, aside) =>
    show(
      id,
      html("h2", {}, options.title),
      html("div", { class: "headline" }, latest(options.series[0], options.format), html("small", {}, unit)),
      html("div", { class: options.series.length > 1 ? "aside keyed" : "aside" }, aside),
      chart(points, options),
    );
  const where = status.routers.length > 1 ? " of this router" : "";
  const live = primaries(status).filter((node) => node.up);
  const limited = live.length > 0 && live.every((node) => node.maxmemory > 0);
  card("throughput", { title: `Throughput${where}`, series: ["commands", "errors"], format: count }, "commands/s",
    `${latest("errors", count)} errors/s · ${countOf(status.traffic.clients, "client")}`);
  card("latency", { title: `Latency${where}`, series: ["median", "tail"], format: duration, floor: 10 }, "median",
    `99th percentile: ${latest("tail", duration)}`);
  card("hit-ratio", { title: "Hit ratio", series: ["hitRatio"], format: percent, top: 1 }, "of reads",
    `${latest("evicted", count)} evictions/s`);
  card("memory", { title: "Memory", series: ["memory"], format: bytes, step: 1024 }, "on primaries",
    limited ? `of ${bytes(sum(live, (node) => node.maxmemory))}` : "no limit");
}

function showRing(status) {
  const arcs = (ranges, radius, shard, kind, title) =>
    svg("path", { class: kind, stroke: colorOf(shard), d: arcPath(onRing(ranges), radius) }, svg("title", {}, title));
  const shardArcs = ({ id, slots, served }) =>
    arcs(slots, 118, id, served ? "owned" : "unserved", `Shard ${id}: ${countOf(ringSlots(slots), "slot")}`);
  const moveArcs = (kind) =>
    status[kind].map((move) => arcs(move.slots, 141, move.to, kind, `From shard ${move.from} to shard ${move.to}`));
  show("ring", svg("svg", { viewBox: "-150 -150 300 300", role: "img", "aria-label": "Which shard owns which slots" },
    status.shards.map(shardArcs), moveArcs("pending"), moveArcs("moving"),
    svg("text", { class: "total", y: 0 }, count(sum(primaries(status), (node) => node.keys))),
    svg("text", { y: 22 }, `keys on ${countOf(status.shards.length, "shard")}`)));
  show("databases", DATABASES.map((database) => {
    const { id } = status.shards.find((shard) => holds(shard.slots, database));
    const title = `Database ${database} is on shard ${id}`;
    return html("span", { title, style: { borderColor: colorOf(id) } }, database);
  }));
}

function stateOf(node, shard) {
  if (!node.up) return pill("bad", "down");
  if (node.fault) return pill("bad", node.fault);
  if (node.draining) return pill("warn", shard ? "draining" : "drained");
  if (!shard) return pill("soft", "idle");
  if (shard.successor === node.id) return pill("warn", "taking over");
  if (node.role === "primary") return shard.served ? pill("good", "serving") : pill("warn", "waiting");
  return node.in_sync ? pill("good", "in sync") : pill("warn", "syncing");
}

function nodeCells(node, shard) {
  const place = [node.zone, node.host].filter(Boolean).join(" · ");
  const width = percent(node.maxmemory > 0 ? Math.min(1, node.used_memory / node.maxmemory) : 0);
  const background = shard ? colorOf(shard.id) : "gray";
  const bar = html("span", { class: "bar" }, html("span", { style: { width, background } }));
  const limit = node.maxmemory > 0 ? `of ${bytes(node.maxmemory)}` : "";
  return [
    html("td", { class: "id", title: node.address }, node.id),
    html("td", {}, node.role),
    html("td", {}, stateOf(node, shard)),
    html("td", { class: "place soft", title: place }, place),
    html("td", { class: "number" }, node.up ? count(node.keys) : "–"),
    html("td", { title: limit }, node.up ? [bar, bytes(node.used_memory)] : "–"),
  ];
}

function showNodes(status) {
  const group = (shard, ...heading) => {
    const nodes = status.nodes.filter((node) => node.shard === (shard?.id ?? null));
    if (!shard && nodes.length === 0) return [];
    nodes.sort((a, b) => a.role.localeCompare(b.role));
    const rows = nodes.map((node) => nodeCells(node, shard));
    if (rows.length === 0) rows.push([html("td", { colspan: 6, class: "soft" }, "No node yet")]);
    rows[0].unshift(html("th", { scope: "rowgroup", rowspan: rows.length }, heading));
    return html("tbody", {}, rows.map((cells) => html("tr", {}, cells)));
  };
  const share = (shard) => (shard.retiring ? "retiring" : `${percent(ringSlots(shard.slots) / RING_SLOTS)} of slots`);
  const titles = ["Shard", "Node", "Role", "State", "Zone and host", "Keys", "Memory"];
  const heads = titles.map((title) => html("th", title === "Keys" ? { class: "number" } : {}, title));
  show("nodes",
    html("thead", {}, html("tr", {}, heads)),
    status.shards.map((shard) => group(shard, dot(shard.id), `Shard ${shard.id}`, html("div", {}, share(shard)))),
    group(null, "Spares"));
}

function showMoves(status) {
  const item = (move) => {
    const databases = DATABASES.filter((database) => holds(move.slots, database));
    const parts = [
      ringSlots(move.slots) > 0 && countOf(ringSlots(move.slots), "slot"),
      databases.length > 0 && `db ${databases.join(", ")}`,
      holds(move.slots, 0) && "functions",
    ];
    const active = status.moving.some(({ from, to }) => from === move.from && to === move.to);
    return html("li", {}, dot(move.from), `Shard ${move.from}`, html("span", { class: "arrow" }, "→"),
      dot(move.to), `Shard ${move.to}`,
      html("span", { class: "left soft" }, `${parts.filter(Boolean).join(", ")} ${active ? "to go" : "waiting"}`));
  };
  const none = html("li", { class: "soft" }, "Every slot is where it belongs.");
  show("moves", status.pending.length > 0 ? status.pending.map(item) : none);
}

function showHealth(tone, word, problems) {
  document.title = `ringcache: ${word.toLowerCase()}`;
  show("health", pill(tone, word));
  show("problems", problems.map(([gravity, text]) => html("li", { class: gravity }, text)));
}

function showSummary(status) {
  const shards = (list) => `${list.length > 1 ? "Shards" : "Shard"} ${list.map((shard) => shard.id).join(", ")}`;
  const unserved = status.shards.filter((shard) => !shard.served);
  const short = status.shards.filter((shard) => shard.in_sync > 0 && shard.in_sync <= status.replicas && shard.served);
  const problems = [
    unserved.length > 0 && ["bad", `${shards(unserved)}: not served. "ringcache status" says what to do.`],
    status.store_fault && ["bad", `The map cannot be stored, so nothing can fail over or move: ${status.store_fault}`],
    ...status.faults.map((text) => ["bad", text]),
    short.length > 0 && ["warn", `${shards(short)}: fewer than ${countOf(status.replicas + 1, "node")} in sync.`],
    status.missing_nodes > 0 && ["warn", `The cluster lacks ${countOf(status.missing_nodes, "node")}.`],
  ].filter(Boolean);
  if (unserved.length > 0) showHealth("bad", "Shards down", problems);
  else if (!status.healthy) showHealth("warn", "Degraded", problems);
  else showHealth("good", status.pending.length > 0 ? "Healthy, moving slots" : "Healthy", problems);
  show("about", `cluster ${status.cluster} · epoch ${status.epoch} · version ${status.version}`);
  const names = status.routers.map(({ id, address }) => address + (id === status.router ? " (this one)" : ""));
  show("routers", `Routers: ${names.join(", ")}`);
}

async function fetchStatus() {
  // Not a relative URL, which fetch refuses if the page's own has a password in it.
  const url = new URL("status.json", location.origin + location.pathname);
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(8000) });
    if (response.ok) return await response.json();
    showHealth("bad", "No contact", [["bad", `The router says: ${await response.text()}`]]);
  } catch {
    showHealth("bad", "No contact", [["bad", "The router does not answer. What follows is the last that it said."]]);
  }
  return null;
}

for (;;) {
  const status = await fetchStatus();
  document.body.classList.toggle("stale", !status);
  if (status) {
    record(status);
    for (const part of [showSummary, showCharts, showRing, showNodes, showMoves]) part(status);
  }
  await new Promise((resume) => setTimeout(resume, 1000));
}
