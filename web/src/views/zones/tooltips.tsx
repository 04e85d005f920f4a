import { useAnswer } from '../../engine/use_answer';
import { useViewer } from '../../state/viewer';
import { formatCount, formatDuration, formatLocation, formatMoment } from '../../widgets/format';
import type { Point } from '../../widgets/measure';
import { Tip } from '../../widgets/tip';
import { stateTitles } from '../waits/protocol';
import { sameInstance } from './navigation';
import { frameZone, type InstanceDetail, type InstanceKey } from './protocol';
import type { Hit } from './scene';

export const formatNumber = (value: number): string =>
  Number.isInteger(value) && Math.abs(value) < 1e15 ? formatCount(value) : String(Number(value.toPrecision(6)));

export function useInstance(key: InstanceKey | undefined): InstanceDetail | undefined {
  const { options } = useViewer();
  const question = key && { options, thread: key.thread, start: key.start, duration: key.duration };
  const instance = useAnswer('zoneInstance', question).answer?.instance;
  return sameInstance(instance, key) ? instance : undefined;
}

function InstanceTip({ at, name, instance }: { at: Point; name: string; instance: InstanceKey }) {
  const detail = useInstance(instance);
  const times = { duration: instance.duration, 'on the CPU': detail?.cpu, waiting: detail?.wait };
  return (
    <Tip
      at={at}
      title={name === frameZone ? 'Frame' : name}
      figures={Object.entries(times).map(([title, time]) => [title, time !== undefined && formatDuration(time)])}
    >
      {detail?.text && <p class="zone-text">{detail.text}</p>}
      {detail?.file && <p class="path">{formatLocation(detail.file, detail.line)}</p>}
      <p>
        At {formatMoment(instance.start)}
        {detail && detail.endingThread !== detail.thread && `, ended on ${detail.endingThreadName}`}
        {detail?.unfinished && ', unfinished'}
      </p>
    </Tip>
  );
}

export function HitTip({ at, hit }: { at: Point; hit: Hit }) {
  if (hit.kind === 'state')
    return (
      <Tip at={at} title={stateTitles[hit.state]}>
        <p>{hit.thread.name}</p>
      </Tip>
    );
  if (hit.kind === 'value') {
    const { least, most, value } = hit.step;
    return (
      <Tip at={at} title={hit.counter.name}>
        <p>{least < most ? `${formatNumber(least)} to ${formatNumber(most)}` : formatNumber(value)}</p>
      </Tip>
    );
  }
  const { box } = hit;
  if (box.count > 1) {
    return (
      <Tip at={at} title={`${formatCount(box.count)} ${hit.kind === 'mark' ? 'marks' : 'zones'}`}>
        <p>The first is {box.name}. Double-click to zoom in.</p>
      </Tip>
    );
  }
  if (hit.kind === 'mark')
    return (
      <Tip at={at} title={box.name}>
        <p>At {formatMoment(box.start)}</p>
      </Tip>
    );
  return <InstanceTip at={at} name={box.name} instance={hit.key} />;
}
