/** The window. */
import type { ComponentChildren } from 'preact';
import { useErrorBoundary, useLayoutEffect, useState } from 'preact/hooks';
import { toFailure, type Failure } from '../engine/protocol';
import { useAnswer } from '../engine/use_answer';
import { useSignal } from '../state/signal';
import { deriveViewer, useViewer, ViewerContext, type Session, type Viewer } from '../state/viewer';
import { Timeline } from '../timeline/timeline';
import { activeView, viewsFor, type View } from '../views/registry';
import { Button, Notice } from '../widgets/controls';
import { Icon } from '../widgets/icon';
import { handleKey, isTyping } from '../widgets/keys';
import { below, openMenu, Overlays } from '../widgets/menu';
import { focusSearch, focusView } from '../widgets/search_box';
import { Header } from './header';
import { Help } from './help';
import { StatusBar } from './status_bar';
import { Tabs } from './tabs';

function onGlobalKey(event: KeyboardEvent, { store, state, overview }: Viewer, showHelp: () => void): void {
  if (isTyping(event) || document.querySelector('dialog')) return;
  const tracks = document.querySelector<HTMLElement>('.tracks');
  const handled = handleKey(event, {
    ...Object.fromEntries(viewsFor(overview).map(({ id }, index) => [index + 1, () => store.configure({ view: id })])),
    '?': showHelp,
    '/': focusSearch,
    '[': () => store.showTab(state.active - 1),
    ']': () => store.showTab(state.active + 1),
    Delete: () => store.closeTab(state.active),
    F6: () => (document.activeElement === tracks ? focusView() : tracks?.focus()),
  });
  // The character then lands in the box.
  const startsName = /^[\p{L}_~:]$/u.test(event.key) && !event.ctrlKey && !event.metaKey && !event.altKey;
  if (!handled && startsName) focusSearch();
  else if ((event.ctrlKey || event.metaKey) && event.key === 'f' && focusSearch()) event.preventDefault();
}

function Rail() {
  const viewer = useViewer();
  const [views, active] = [viewsFor(viewer.overview), activeView(viewer)];
  const show = (view: View) => () => viewer.store.configure({ view: view.id });
  const more = views.filter(view => !view.icon).map(view => ({ label: view.title, run: show(view) }));
  return (
    <nav class="rail" aria-label="Views">
      {views.map(
        (view, index) =>
          view.icon && (
            <button aria-current={view === active} title={`${view.title} (${index + 1})`} onClick={show(view)}>
              <Icon name={view.icon} />
              {view.title}
            </button>
          ),
      )}
      <button
        aria-current={!active.icon}
        aria-label="More views"
        aria-haspopup="menu"
        onClick={event => openMenu({ title: 'More views', at: below(event.currentTarget), sections: [more] })}
      >
        <Icon name="more" />
        {active.icon ? 'More' : active.title}
      </button>
    </nav>
  );
}

function Trouble({ failure }: { failure: Failure }) {
  const { store } = useViewer();
  return (
    <Notice {...failure} alert>
      <Button label="Start over" onClick={() => store.reset()} />
    </Notice>
  );
}

/** A fault in one view leaves the rest of the window working. */
function Guarded({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary() as [unknown, () => void];
  useLayoutEffect(focusView, []);
  return error ? <Trouble failure={toFailure(error)} /> : <>{children}</>;
}

function Window() {
  const viewer = useViewer();
  const { options, selected, state, metric } = viewer;
  const view = activeView(viewer);
  const [helping, setHelping] = useState(false);
  const words = view.command(viewer);
  const question = { options, words, function: words.includes('{function}') ? selected.function : undefined };
  const { answer: totals, failure } = useAnswer('totals', question);

  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => onGlobalKey(event, viewer, () => setHelping(true));
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  });

  const advice = metric.total || metric.samples ? 'Widen the time range, choose other threads, or close this tab.' : '';
  const isEmpty = totals && !totals.total && !totals.samples && view.frameAction;
  return (
    <>
      <Header onHelp={() => setHelping(true)} />
      <Rail />
      <main>
        {!view.hasOwnTimeline && <Timeline />}
        <Tabs withSwitches={!view.hasNoFrames} />
        <section class="view" aria-label={view.title}>
          {failure && !view.selectsItself ? (
            <Trouble failure={failure} />
          ) : isEmpty ? (
            <Notice message={advice ? 'Nothing is selected' : `The profile has no ${metric.name}`} advice={advice} />
          ) : (
            <Guarded key={`${view.id} ${state.active}`}>
              <view.Component />
            </Guarded>
          )}
        </section>
      </main>
      <StatusBar totals={totals} />
      {helping && <Help onClose={() => setHelping(false)} />}
      <Overlays />
    </>
  );
}

export function App(session: Session) {
  const state = useSignal(session.store);
  const revision = useSignal(session.engine.revision);
  const [overview, setOverview] = useState(session.overview);
  useLayoutEffect(() => {
    if (revision) void session.engine.ask('overview', { options: [] }).then(setOverview);
  }, [revision]);
  return (
    <ViewerContext.Provider value={deriveViewer({ ...session, overview }, state)}>
      <Window />
    </ViewerContext.Provider>
  );
}
