// flame_frames.js PAGE.html PLACES: prints the name of the flame graph's frame at each place, or null, as JSON.
// PLACES is JSON too: a list of [fraction of the width, depth].
import { withBrowser } from './browser.js';
import { Window } from './driver.js';

const [file, places] = process.argv.slice(2);
await withBrowser(async browser => {
  const window = new Window(await browser.newPage({ viewport: { width: 1280, height: 900 }, reducedMotion: 'reduce' }));
  await window.open(file);
  const names = [];
  for (const place of JSON.parse(places)) names.push(await window.frameAt(...place));
  console.log(JSON.stringify(names));
});
