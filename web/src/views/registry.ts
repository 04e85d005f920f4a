/** The views. Each of `sear report` is here by itself; one with code of its own is a `View` and an entry in `views`. */
import type { FunctionComponent } from 'preact';
import type { Overview } from '../engine/protocol';
import type { Viewer } from '../state/viewer';
import type { IconName } from '../widgets/icon';
import { diffView } from './diff/diff_view';
import { flameView } from './flame/flame_view';
import { functionsView } from './functions_view';
import { sourceView } from './source/source_view';
import { summaryView } from './summary_view';
import { plainView } from './table/report_view';
import { treeView } from './tree_view';
import { locksView } from './waits/locks_view';
import { zonesView } from './zones/zones_view';

export interface View {
  /** Its name in the URL. */
  id: string;
  title: string;
  /** Without one, it is in the menu at the end of the rail. */
  icon?: IconName;
  Component: FunctionComponent;
  /** Whether this profile has anything for it; by default, yes. */
  suits?: (overview: Overview) => boolean;
  /** It then takes the room of the window's. */
  hasOwnTimeline?: boolean;
  /** The switches for frames do not change it, and are hidden. */
  hasNoFrames?: boolean;
  /** It applies the selection to more than the page's profile, and reports for itself what fails. */
  selectsItself?: boolean;
  /** The menu item that leads here from a frame, if it can show the selected one. */
  frameAction?: string;
  /** The arguments of sear that give the same figures, without the selecting options. */
  command: (viewer: Viewer) => string[];
  /** For the help: keys with spaces between them, and what they do. */
  keys?: [string, string][];
}

export function viewsFor(overview: Overview): View[] {
  const views = [diffView, summaryView, flameView, treeView, functionsView, sourceView, locksView, zonesView];
  const others = overview.views.filter(({ name }) => !views.some(({ id }) => id === name));
  return [...views.filter(view => view.suits?.(overview) ?? true), ...others.map(plainView)];
}

export function activeView({ overview, setting, setup }: Viewer): View {
  return (
    viewsFor(overview).find(view => view.id === setting('view')) ??
    (overview.isComparison ? diffView : setup.follow && overview.hasZones ? zonesView : flameView)
  );
}
