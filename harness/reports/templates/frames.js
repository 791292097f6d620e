// Draws one frame with one network's boxes, and words what happened in it.
// No text goes on a picture, so nothing can hide an object.

const { frames, networks, pictures, variants } = data.gallery;

function boxOf([kind, label, confidence, corners, slices]) {
  return { kind, label, confidence, corners, slices };
}

function boxText({ kind, label, confidence }) {
  if (kind !== "missed") return `${kind === "hit" ? "found" : kind} ${label}, confidence ${confidence.toFixed(2)}`;
  return `missed ${label}${confidence === null ? "" : `, seen only at confidence ${confidence.toFixed(3)}`}`;
}

// Such as "missed stop ×2; false parking".
function summary(view) {
  const boxes = view.boxes.map(boxOf);
  const parts = ["missed", "false", "detected"].map((kind) => {
    const labels = boxes.filter((box) => box.kind === kind).map((box) => box.label);
    const counted = distinct(labels).map((label) => {
      const count = labels.filter((one) => one === label).length;
      return count > 1 ? `${label} ×${count}` : label;
    });
    const shown = counted.slice(0, 4).join(", ") + (counted.length > 4 ? ` and ${counted.length - 4} more classes` : "");
    return labels.length ? `${kind} ${shown}` : "";
  });
  const found = boxes.filter((box) => box.kind === "hit").length;
  return [...parts, found && `found ${found}`].filter(Boolean).join("; ") || "no boxes";
}

function badge(view) {
  const is = (outcome) => view.outcomes.includes(outcome);
  if (is("silent")) return html("span", { class: "badge bad" }, "Silent failure");
  if (is("failed")) return html("span", { class: `badge ${view.warning ? "warned" : "bad"}` }, view.warning ? "Failed, warned" : "Failed");
  if (view.score === null) return view.warning && html("span", { class: "badge warned" }, "Warned");
  return html("span", { class: "badge good" }, view.warning ? "Passed, false warning" : "Passed");
}

function alertText(view, network) {
  if (view.alert === null) return "";
  const [output, threshold] = [view.alert, network.alertThreshold].map((one) => one.toFixed(3));
  return view.warning
    ? `The alert warned: ${output} is above its threshold of ${threshold}.`
    : `No warning: the alert's ${output} is not above its threshold of ${threshold}.`;
}

// Stored detections come with no picture size, so their boxes give one.
function sizeOf(frame, boxes) {
  if (frame.size[0] && frame.size[1]) return frame.size;
  return [2, 3].map((edge) => 1.05 * Math.max(10, ...boxes.map((box) => box.corners[edge])));
}

// `isWanted` picks the boxes that the reader asked for, and the others fade.
function picture(frame, view, number = frame.picture, isWanted = () => true) {
  const drawn = view?.drawn ?? null; // an earlier release drew its boxes into the picture
  const boxes = (view?.boxes ?? []).map(boxOf);
  const [width, height] = sizeOf(frame, boxes);
  const source = pictures[drawn ?? number];
  const outline = (box) => {
    const [left, top, right, bottom] = box.corners;
    const shape = { x: left, y: top, width: Math.max(0, right - left), height: Math.max(0, bottom - top) };
    const parts = [svg("title", {}, boxText(box)), svg("rect", { ...shape, class: "rim" }), svg("rect", shape)];
    return svg("g", { class: `box ${box.kind}${isWanted(box) ? "" : " faded"}` }, parts);
  };
  return svg(
    "svg",
    { class: "picture", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": frame.name },
    source && svg("image", { href: source, width, height, preserveAspectRatio: "none" }),
    drawn === null ? boxes.map(outline) : [],
  );
}

function lacksPicture(frame, view) {
  return (view.drawn ?? frame.picture) === null;
}

// A picture under a title. With `listed`, each box has a line, which lights it up.
function panel(title, frame, view, { number, listed, isWanted } = {}) {
  const image = picture(frame, view, number, isWanted);
  const line = (box, place) => {
    const item = html("li", { class: box.kind, tabindex: 0 }, boxText(box));
    const light = (on) => () => image.querySelectorAll(".box")[place]?.classList.toggle("lit", on);
    for (const event of ["pointerenter", "focus"]) item.addEventListener(event, light(true));
    for (const event of ["pointerleave", "blur"]) item.addEventListener(event, light(false));
    return item;
  };
  const words = view && (listed ? html("ul", { class: "key" }, view.boxes.map(boxOf).map(line)) : html("p", {}, summary(view)));
  return html("div", { class: "panel" }, image, html("p", {}, html("b", {}, title), " ", view && badge(view)), words);
}

// Nothing, for a frame that is clean itself, or whose clean form is not known.
function cleanPanel(frame, network, options = {}) {
  const view = network.views[frame.clean];
  if (frame.condition === "clean" || (!view && frame.cleanPicture === null)) return null;
  return panel("clean", frame, view, { ...options, number: frame.cleanPicture });
}
