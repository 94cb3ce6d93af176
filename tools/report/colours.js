// The colours of the blocks in the map, and their legend.

// Legible on both backgrounds. The last is for all that have none of their own.
const palette = [
  "#3b8ac9",
  "#e88f3c",
  "#4fa86a",
  "#d95a5a",
  "#9a74c9",
  "#2fb0b8",
  "#d67fb0",
  "#c4b02f",
  "#9aa3ad",
];

/** Each block's place in the palette. */
let colourOfBlock = new Uint8Array();

/** A block's group, and a group's name. @returns {[(block: number) => any, (key: any) => string]} */
function grouping() {
  const { site, queue, bytes } = view.blocks;
  const by = control("colour").value;
  if (by === "queue") return [(i) => queue[i], (key) => view.queueName(key)];
  if (by === "size")
    return [
      (i) => bucket(bytes[i]),
      (key) => `${formatBytes(Math.floor(key / 4))} to ${formatBytes(key)}`,
    ];
  const names = view.device.sites.map((s) => (by === "kind" ? s.kind : nameOf(s)));
  return [(i) => names[site[i]], String];
}

/** The groups that cover most of the map get a colour each. */
function chooseColours() {
  const { born, died, bytes } = view.blocks;
  const [keyOf, nameOfKey] = grouping();
  const areas = new Map();
  for (const i of view.shown) {
    const key = keyOf(i);
    areas.set(key, (areas.get(key) ?? 0) + bytes[i] * (died[i] - born[i]));
  }
  const others = palette.length - 1;
  const keys = [...areas.keys()].sort((a, b) => areas.get(b) - areas.get(a)).slice(0, others);
  if (typeof keys[0] === "number") keys.sort((a, b) => a - b);
  const places = new Map(keys.map((key, place) => [key, place]));
  colourOfBlock = new Uint8Array(born.length);
  for (const i of view.shown) colourOfBlock[i] = places.get(keyOf(i)) ?? others;

  byId("legend").replaceChildren();
  const names = [...keys.map(nameOfKey), ...(areas.size > others ? ["others"] : [])];
  for (const [place, name] of names.entries()) {
    const key = append(byId("legend"), "span", name, "key");
    key.title = name;
    key.style.setProperty("--key", palette[place]);
  }
}
