"use strict";
const map = document.getElementById("map");
if (map) {
  const search = document.getElementById("search");
  const hover = document.getElementById("hover");
  const view = map.viewBox.baseVal;
  const { width, height } = view;

  const show = (x, y, zoom) => {
    Object.assign(view, { x, y, width: width * zoom, height: height * zoom });
    map.style.setProperty("--zoom", zoom);
  };
  map.addEventListener("wheel", (event) => {
    event.preventDefault();
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
    const before = view.width / width;
    const zoom = Math.min(Math.max(before * Math.exp(event.deltaY / 400), 0.01), 1);
    show(at.x - (at.x - view.x) * zoom / before, at.y - (at.y - view.y) * zoom / before, zoom);
  }, { passive: false });
  map.addEventListener("dblclick", () => show(0, 0, 1));
  map.addEventListener("pointermove", (event) => {
    if (event.buttons === 1) {
      const scale = view.width / map.clientWidth;
      show(view.x - event.movementX * scale, view.y - event.movementY * scale, view.width / width);
    } else if (event.target.dataset.name) {
      hover.textContent = `${event.target.dataset.name}, score ${event.target.dataset.score}`;
    }
  });

  const find = () => {
    const wanted = search.value.trim().toLowerCase();
    let found = 0;
    for (const dot of map.querySelectorAll("circle")) {
      found += dot.classList.toggle("found", wanted !== "" && dot.dataset.name.includes(wanted));
    }
    map.classList.toggle("searching", wanted !== "");
    hover.textContent = wanted === "" ? "" : `${found} found`;
  };
  search.addEventListener("input", find);
  document.getElementById("review").addEventListener("click", (event) => {
    search.value = event.target.closest("tr")?.dataset.name ?? "";
    find();
  });
}
