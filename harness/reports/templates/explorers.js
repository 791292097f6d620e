// The threshold sliders, and two networks class by class. Every figure comes ready in the data.

function showSlider(part, slider) {
  part.hidden = !slider;
  if (!slider) return;
  const range = part.querySelector("input");
  const [figures, classes] = part.querySelectorAll(".scroller");
  const update = () => {
    const step = range.valueAsNumber;
    const [now, moved] = [slider.inUse, step].map((one) => slider.steps[one]);
    const rows = slider.titles.map((title, row) => [title, slider.figures[slider.inUse][row][0], ...slider.figures[step][row]]);
    part.querySelector("output").value = moved;
    range.setAttribute("aria-valuetext", moved);
    figures.replaceChildren(table(["", `In use, ${now}`, `At ${moved}`, "Change"], rows));
    if (!classes) return;
    const counts = slider.classes.map(([label, objects, hits, wrong]) => [label, objects, hits[step], wrong[step]]);
    classes.replaceChildren(table([`At ${moved}`, "Objects", "Found", "False"], counts));
    classes.parentElement.hidden = !counts.length;
  };
  const moveTo = (step) => {
    range.value = step;
    update();
  };
  for (const button of part.querySelectorAll("button")) {
    const step = slider[button.dataset.to] ?? null;
    button.hidden = step === null;
    button.textContent = `${button.dataset.to === "best" ? "Best" : "In use"}: ${slider.steps[step]}`;
    button.onclick = () => moveTo(step);
  }
  range.max = slider.steps.length - 1;
  range.oninput = update;
  moveTo(slider.inUse);
}

function startSliders(root) {
  const select = root.querySelector("select");
  const show = () => {
    for (const part of root.querySelectorAll(".slider")) showSlider(part, data.sliders[select.selectedIndex][part.dataset.slider]);
  };
  offer(select, data.sliders.map((one) => one.name));
  select.addEventListener("change", show);
  show();
}

function startRivals(root) {
  const { first, second, label } = root.querySelector("form").elements;
  const show = () => {
    const pairs = data.rivals.filter((pair) => pair.networks.includes(first.value));
    const others = pairs.map((pair) => pair.networks.find((name) => name !== first.value));
    offer(second, others);
    const pair = pairs[second.selectedIndex];
    offer(label, [["", "all"], ...distinct(pair.rows.map((row) => row[0]))]);
    const rows = pair.rows
      .filter((row) => !label.value || row[0] === label.value)
      .map(([name, metric, a, b, bMinusA, aMinusB, verdict]) =>
        pair.networks[0] === first.value ? [name, metric, a, b, aMinusB, verdict] : [name, metric, b, a, bMinusA, verdict],
      );
    const header = ["Class", "Figure", first.value, second.value, "Difference (95% interval)", "Verdict"];
    root.querySelector(".scroller").replaceChildren(table(header, rows, 2));
  };
  root.hidden = !data.rivals.length;
  if (root.hidden) return;
  const paired = data.rivals.flatMap((pair) => pair.networks);
  offer(first, data.sliders.map((one) => one.name).filter((name) => paired.includes(name)));
  root.addEventListener("change", show);
  show();
}

document.querySelectorAll("#sliders").forEach(startSliders);
document.querySelectorAll("#rivals").forEach(startRivals);
