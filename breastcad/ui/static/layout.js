// Hang the images as large as they will go, each with its map beside or below it.
const TIGHT_SHARE = 0.64; // of a place that the image takes, unless half is as good
const SIDE_BY_SIDE = 1.15; // is easier to compare, and so worth a slightly smaller image
const AMPLE_PIXELS = 480; // an image this tall can spare the map an equal share

function layOut(withMaps) {
  const hanging = element.querySelector(".hanging");
  const shown = figures().filter((figure) => figure.offsetParent);
  if (!shown.length) return;
  const aspect = Math.max(...shown.map((figure) => sizeOf(figure)[0] / sizeOf(figure)[1]));
  const tallness = ({ columns, direction }, share) => Math.min(
    ((hanging.clientWidth / columns) * (direction === "row" ? share : 1)) / aspect,
    (hanging.clientHeight / Math.ceil(shown.length / columns)) * (direction === "column" ? share : 1),
  );
  // Mammograms hang in pairs.
  const paired = hanging.matches(".mammograms") && shown.length > 1;
  const ways = shown.map((_, index) => index + 1)
    .filter((columns) => !paired || columns % 2 === 0)
    .flatMap((columns) => ["row", "column"].map((direction) => ({ columns, direction })));
  const share = withMaps ? TIGHT_SHARE : 1;
  const merit = (way) => tallness(way, share) * (way.direction === "row" ? SIDE_BY_SIDE : 1);
  const best = ways.reduce((one, other) => (merit(other) > merit(one) ? other : one));
  const even = tallness(best, 0.5) >= Math.min(AMPLE_PIXELS, 0.9 * tallness(best, share));
  hanging.style.setProperty("--columns", best.columns);
  hanging.style.setProperty("--share", even ? 0.5 : share);
  hanging.dataset.maps = withMaps ? best.direction : "";
}
