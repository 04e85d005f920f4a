/** One zone's lengths over the run, which for frames is the frame-time graph, and its histogram. */
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Instance, ZoneRow } from '../../engine/protocol';
import { useAnswer } from '../../engine/use_answer';
import { useViewer } from '../../state/viewer';
import { formatDuration, formatMoment, plural } from '../../widgets/format';
import { clamp, followDrag, prepareCanvas, useSize, useTheme, type Point } from '../../widgets/measure';
import { Tip, useHover } from '../../widgets/tip';
import { zoneColor } from './colors';
import { zoneTitle, type Navigation } from './navigation';
import { frameZone } from './protocol';

interface GraphProps {
  zone: ZoneRow | undefined;
  navigation: Navigation;
}

const graphColor = ({ name }: ZoneRow): string => (name === frameZone ? 'library' : zoneColor(name));

/** The slowest within a few pixels: spikes are what one aims at. */
function instanceNear(instances: Instance[], time: number, pixel: number): Instance | undefined {
  const near = instances.filter(
    ({ start, duration }) => time >= start - 3 * pixel && time <= start + duration + 3 * pixel,
  );
  return near.sort((a, b) => b.duration - a.duration)[0];
}

export function SeriesGraph({ zone, navigation }: GraphProps) {
  const { options } = useViewer();
  const area = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(area);
  const theme = useTheme();
  const [pointer, hoverHandlers] = useHover();
  const question = zone && size.width ? { options, zone: zone.name, bins: Math.ceil(size.width / 2) } : undefined;
  const bins = useAnswer('zoneSeries', question, true).answer?.bins;
  const instances = bins?.flatMap(({ slowest }) => slowest ?? []) ?? [];
  const { span, duration } = navigation;
  const pixel = duration / Math.max(size.width, 1);

  useLayoutEffect(() => {
    const context = canvas.current && prepareCanvas(canvas.current, size);
    if (!context || !zone) return;
    const heightOf = (length: number) => Math.max((length / (zone.max || 1)) * (size.height - 4), 1);
    const [usual, slow] = [theme.get(graphColor(zone)), theme.get('state-lock')];
    for (const { start, duration } of instances) {
      context.fillStyle = duration > 1.5 * zone.p50 && duration >= zone.p99 ? slow : usual;
      const width = duration / pixel;
      context.fillRect(start / pixel, size.height, Math.max(width > 4 ? width - 1 : width, 2), -heightOf(duration));
    }
    context.fillStyle = theme.get('quiet');
    for (let x = 0; x < size.width; x += 6) context.fillRect(x, Math.round(size.height - heightOf(zone.p50)), 3, 1);
  }, [bins, zone, size, theme, duration]);

  const timeAt = ({ x }: Point) => (x - (area.current?.getBoundingClientRect().left ?? 0)) * pixel;
  const onPointerDown = (press: PointerEvent) => {
    const [time, instance] = [timeAt(press), instanceNear(instances, timeAt(press), pixel)];
    followDrag(
      press,
      ({ x }) => navigation.show({ from: Math.min(time, time + x * pixel), to: Math.max(time, time + x * pixel) }),
      dragged => !dragged && instance && navigation.goTo(instance),
    );
  };
  const hovered = pointer && instanceNear(instances, timeAt(pointer), pixel);
  const title = zone?.name === frameZone ? 'Frame time' : (zone?.name ?? '');
  return (
    <div class="zone-series">
      <div class="zone-label">
        <bdi class="clip" title={title}>
          {title}
        </bdi>
        {zone && <small>p50 {formatDuration(zone.p50)}</small>}
        {zone && <small>max {formatDuration(zone.max)}</small>}
      </div>
      <div ref={area} role="img" aria-label={`${title} over the run`} onPointerDown={onPointerDown} {...hoverHandlers}>
        <canvas ref={canvas} style={{ ...size }} />
        {span.to - span.from < duration && (
          <i style={{ left: span.from / pixel, width: (span.to - span.from) / pixel }} />
        )}
      </div>
      {pointer && hovered && (
        <Tip at={pointer} title={formatDuration(hovered.duration)}>
          {hovered.text && <p class="zone-text">{hovered.text}</p>}
          <p>At {formatMoment(hovered.start)}. Click to go there, or drag over a range.</p>
        </Tip>
      )}
    </div>
  );
}

const barCount = 48;

/** Both axes are logarithmic, so that one slow instance shows beside a million quick ones. */
export function Histogram({ zone, navigation }: GraphProps & { zone: ZoneRow }) {
  const { options } = useViewer();
  const bins = useAnswer('zoneHistogram', { options, zone: zone.name, bins: barCount }, true).answer?.bins ?? [];
  const tallest = Math.log1p(Math.max(...bins.map(({ count }) => count), 1));
  const placeOf = (length: number) =>
    clamp(bins.findIndex(({ to }) => length < to) + 0.5, 0, bins.length) / bins.length;
  const hasRoom = placeOf(zone.p99) - placeOf(zone.p50) > 0.16;
  return (
    <figure class="histogram" aria-label={`Histogram of ${zoneTitle(zone.name)}`}>
      <div class="bars" style={{ '--kind': `var(--${graphColor(zone)})` }}>
        {bins.map(({ from, to, count, slowest }) => {
          const label = `${plural(count, 'instance')} of ${formatDuration(from)} to ${formatDuration(to - 1)}`;
          return (
            <button
              disabled={!slowest}
              aria-label={label}
              title={count ? `${label}. Click to go to the slowest.` : ''}
              onClick={() => slowest && navigation.goTo(slowest)}
            >
              <i style={{ height: `${(100 * Math.log1p(count)) / tallest}%` }} />
            </button>
          );
        })}
        {bins.length > 1 && (
          <span class={placeOf(zone.p50) < 0.1 ? 'after' : ''} style={{ left: `${100 * placeOf(zone.p50)}%` }}>
            p50
          </span>
        )}
        {hasRoom && <span style={{ left: `${100 * placeOf(zone.p99)}%` }}>p99</span>}
      </div>
      <figcaption>
        <span>{formatDuration(bins[0]?.from ?? 0)}</span>
        <span>both axes logarithmic</span>
        <span>{formatDuration(zone.max)}</span>
      </figcaption>
    </figure>
  );
}
