import { useState } from 'preact/hooks';
import type { ZoneRow } from '../../engine/protocol';
import { useAnswer } from '../../engine/use_answer';
import { useViewer } from '../../state/viewer';
import { StateLegend } from '../../timeline/thread_states';
import { Button } from '../../widgets/controls';
import { formatDuration } from '../../widgets/format';
import { Splitter } from '../../widgets/splitter';
import { zoomed } from '../../widgets/zoom';
import type { View } from '../registry';
import { ModelTable, useTable } from '../table/model_table';
import { reportCommand } from '../table/report_view';
import { zoneColor } from './colors';
import { Histogram, SeriesGraph } from './graphs';
import { explainInstance, explainZone, sameInstance, useNavigation, zoneTitle, type Navigation } from './navigation';
import { frameZone } from './protocol';
import { ZoneTimeline } from './timeline';
import { useInstance } from './tooltips';

const nameOf = ({ name }: ZoneRow) => (
  <>
    <i class="dot" style={{ '--kind': `var(--${zoneColor(name)})` }} />
    <bdi class="name clip" title={name}>
      {zoneTitle(name)}
    </bdi>
  </>
);

function Toolbar({ navigation }: { navigation: Navigation }) {
  const viewer = useViewer();
  const instance = useInstance(navigation.instance);
  const zoom = (factor: number) => () => navigation.move(span => zoomed(span, factor));
  return (
    <div class="toolbar">
      <div class="group" role="group" aria-label="Zoom">
        <Button label="Zoom out" hint="Zoom out (−)" icon="minus" onClick={zoom(2)} />
        <Button label="Zoom in" hint="Zoom in (+, or Ctrl and the wheel)" icon="plus" onClick={zoom(0.5)} />
      </div>
      {navigation.isLive ? (
        <Button
          label="Follow"
          hint="Keep the latest zones in view (0)"
          pressed={!navigation.isMoved}
          onClick={navigation.reset}
        />
      ) : (
        <Button label="Show the whole run" icon="expand" disabled={!navigation.isMoved} onClick={navigation.reset} />
      )}
      <span class="clip" role="status">
        {instance ? (
          <>
            <b>{instance.name === frameZone ? 'Frame' : instance.name}</b> {formatDuration(instance.duration)}
            <bdi class="quiet"> {instance.text}</bdi>
          </>
        ) : (
          <span class="quiet">{formatDuration(navigation.span.to - navigation.span.from)} in view</span>
        )}
      </span>
      {instance && (
        <Button label="Flame graph of this instance" icon="flame" onClick={() => explainInstance(viewer, instance)}>
          This instance
        </Button>
      )}
      <span class="spacer" />
      {viewer.overview.hasWaits && <StateLegend />}
    </div>
  );
}

function Detail({ zone, navigation }: { zone: ZoneRow; navigation: Navigation }) {
  const viewer = useViewer();
  return (
    <section class="pane zone-detail" aria-label="Chosen zone">
      <header>
        <bdi class="clip">{zoneTitle(zone.name)}</bdi>
        <Button label="Flame graph of all instances" icon="flame" onClick={() => explainZone(viewer, zone.name)}>
          All
        </Button>
        <Button
          label="Flame graph of the slowest 1%"
          icon="flame"
          onClick={() => explainZone(viewer, zone.name, 'p99')}
        >
          Slowest 1%
        </Button>
      </header>
      <Histogram {...{ zone, navigation }} />
      <div class="slowest" role="group" aria-label="Slowest instances">
        {zone.slowest.map(instance => (
          <button aria-current={sameInstance(instance, navigation.instance)} onClick={() => navigation.goTo(instance)}>
            <b class="number">{formatDuration(instance.duration)}</b>
            <span class="number quiet">at {formatDuration(instance.start)}</span>
            <bdi class="clip">{instance.text}</bdi>
          </button>
        ))}
      </div>
    </section>
  );
}

function ZonesView() {
  const viewer = useViewer();
  const { store, options, setting } = viewer;
  const navigation = useNavigation();
  const [height, setHeight] = useState<number>();
  const tracks = useAnswer('zoneTracks', { options }).answer;
  tracks?.names.forEach(zoneColor);
  const choices = { prefix: 'zone-', name: setting('zone') || tracks?.usualZone, background: true };
  const table = useTable<ZoneRow>(viewer, tracks && { table: 'zones' }, choices);
  const zone = table.page?.current;
  return (
    <>
      <div class="pane zones" style={{ flex: height === undefined ? '3 1 0' : `0 1 ${height}px` }}>
        <Toolbar navigation={navigation} />
        <SeriesGraph {...{ zone, navigation }} />
        <ZoneTimeline {...{ tracks, navigation }} />
      </div>
      <Splitter label="Height of the timeline of zones" axis="y" onResize={setHeight} />
      <div class="panes" style={{ flex: '2 1 0' }}>
        <div class="pane">
          <ModelTable
            label="Zones"
            {...{ table, nameOf }}
            selected={table.page?.selected}
            onSelect={({ name }) => store.configure({ zone: name }, 'adjust')}
            onActivate={({ slowest: [instance] }) => instance && navigation.goTo(instance)}
          />
          {table.page?.remark && table.page.count > 0 && <p class="quiet remark">{table.page.remark}</p>}
        </div>
        {zone && <Detail {...{ zone, navigation }} />}
      </div>
    </>
  );
}

export const zonesView: View = {
  id: 'zones',
  title: 'Zones',
  icon: 'zones',
  Component: ZonesView,
  suits: overview => overview.hasZones,
  hasOwnTimeline: true,
  hasNoFrames: true,
  command: reportCommand('zones', 'zone-', 'total'),
  keys: [
    ['+ − 0', 'Zoom in, out, and to the whole run; Ctrl with the wheel zooms too'],
    ['← →', 'Pan; so does dragging'],
    ['Enter', 'Zoom to the selected instance; in the table, go to the slowest'],
  ],
};
