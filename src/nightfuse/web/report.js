// The gallery. Only the chosen pair's pictures are decoded, so a large report opens at once.
const MAGNIFICATION = 3;
const byId = (id) => document.getElementById(id);
const gallery = JSON.parse(byId("pictures").textContent);
const wipe = createWipe(byId("wipe"));
const figures = [...byId("grid").children];
const [pair, left, right] = ["pair", "left", "right"].map(byId);

function show() {
  const sources = gallery.pairs[pair.selectedIndex].pictures.map((data) => `data:image/jpeg;base64,${data}`);
  figures.forEach((figure, index) => figure.querySelectorAll("img").forEach((img) => (img.src = sources[index])));
  wipe.left.src = sources[left.selectedIndex];
  wipe.right.src = sources[right.selectedIndex];
}

function step(by) {
  pair.selectedIndex = (pair.selectedIndex + by + pair.length) % pair.length;
  show();
}

for (const select of [pair, left, right]) select.addEventListener("change", show);
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
wipe.right.addEventListener("load", () => {
  byId("wipe").style.aspectRatio = `${wipe.right.naturalWidth} / ${wipe.right.naturalHeight}`;
});
byId("grid").style.setProperty("--zoom", MAGNIFICATION);
for (const frame of document.querySelectorAll(".magnified")) {
  frame.addEventListener("pointermove", (event) => {
    const box = frame.getBoundingClientRect();
    byId("grid").style.setProperty("--x", `${(100 * (event.clientX - box.left)) / box.width}%`);
    byId("grid").style.setProperty("--y", `${(100 * (event.clientY - box.top)) / box.height}%`);
  });
}
show();
