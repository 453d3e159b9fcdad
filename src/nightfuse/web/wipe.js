// Two pictures in one place, with a slider between them. The report and the viewer both use it.
function createWipe(frame) {
  frame.classList.add("wipe");
  frame.insertAdjacentHTML(
    "afterbegin",
    `<div class="side right"><img alt="The picture right of the slider"></div>
     <div class="side left"><img alt="The picture left of the slider"></div>
     <div class="divider"></div>
     <input type="range" min="0" max="100" step="0.5" value="50" aria-label="Wipe">`,
  );
  const slider = frame.querySelector("input");
  slider.addEventListener("input", () => frame.style.setProperty("--split", `${slider.value}%`));
  return { slider, left: frame.querySelector(".left img"), right: frame.querySelector(".right img") };
}
