import { useAnswer } from '../../engine/use_answer';
import { useViewer } from '../../state/viewer';
import { formatDuration, formatLocation, formatShare, kindTitles, plural } from '../../widgets/format';
import type { Point } from '../../widgets/measure';
import { Tip } from '../../widgets/tip';
import type { Box } from './boxes';
import { inTimeOrder, isWallClock } from './settings';

/** `total` is the root's value. */
export function Tooltip({ box, total, at }: { box: Box; total: number; at: Point }) {
  const viewer = useViewer();
  const { answer } = useAnswer('frame', box.step > 0 ? { options: viewer.options, function: box.step } : undefined);
  const frame = answer?.function === box.step ? answer : undefined;

  const origin = [
    frame?.module,
    box.step > 0 && box.kind !== 'synthetic' && kindTitles[box.kind],
    box.inlined && 'inlined',
  ];
  const { metric, format } = viewer;
  return (
    <Tip
      at={at}
      title={frame?.name ?? box.name}
      figures={[
        inTimeOrder(viewer) ? ['duration', formatDuration(box.value)] : [metric.name, format(box.value)],
        ['on the CPU', isWallClock(viewer) && format(box.value - box.part)],
        ['waiting', isWallClock(viewer) && format(box.part)],
        ['of parent', box.parent && formatShare(box.value, box.parent.value)],
        ['of total', formatShare(box.value, total)],
      ]}
    >
      <p>
        <i class={`dot ${box.kind} ${box.inlined ? 'inlined' : ''}`} />
        {origin.filter(Boolean).join(' · ') || (box.step < 0 ? 'Thread' : 'Everything selected')}
      </p>
      {frame?.file && <p class="path">{formatLocation(frame.file, frame.line)}</p>}
      {box.mergedStacks > 0 && <p>{plural(box.mergedStacks, 'recursive stack')} merged</p>}
    </Tip>
  );
}
