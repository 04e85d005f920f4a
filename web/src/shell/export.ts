/** Saving and copying what the window shows. */
import type { Viewer } from '../state/viewer';
import { selectionOf } from '../views/diff/protocol';
import { Boxes } from '../views/flame/boxes';
import { paint, rowHeight } from '../views/flame/paint';
import { flameQuestion, isIcicle } from '../views/flame/settings';
import { prepareCanvas, theme } from '../widgets/measure';
import { announce, type MenuRow } from '../widgets/menu';

const picture = { width: 1400, scale: 2, margin: 16, titleHeight: 28, maxRows: 250 };

/** The flame graph with its zoom and search, at its full height. */
async function drawPicture(viewer: Viewer): Promise<Blob> {
  const { width, scale, margin, titleHeight, maxRows } = picture;
  const [method, question] = flameQuestion(viewer, width, maxRows);
  const boxes = new Boxes(await viewer.engine.ask(method, question));
  const size = { width, height: boxes.rows.length * rowHeight };
  const outer = { width: width + 2 * margin, height: size.height + titleHeight + 2 * margin };
  const canvas = document.createElement('canvas');
  const context = prepareCanvas(canvas, outer, scale);
  context.fillStyle = theme.value.get('surface');
  context.fillRect(0, 0, outer.width, outer.height);
  context.fillStyle = theme.value.get('text');
  context.font = `600 14px ${theme.value.get('sans')}`;
  context.fillText([viewer.overview.run.title, viewer.metric.name].filter(Boolean).join(' · '), margin, margin + 12);
  context.translate(margin, margin + titleHeight);
  paint(context, { boxes, span: boxes.span, size, icicle: isIcicle(viewer), offset: 0, theme: theme.value });
  return new Promise((resolve, reject) => {
    canvas.toBlob(blob => (blob ? resolve(blob) : reject(new Error('The browser could not make the picture'))));
  });
}

function save({ overview }: Viewer, ending: string, content: Blob): void {
  const link = document.createElement('a');
  link.download = `${overview.run.title.replace(/[^\w.+-]+/g, '_') || 'profile'}.${ending}`;
  link.href = URL.createObjectURL(content);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const textTypes = { svg: 'image/svg+xml', md: 'text/markdown', folded: 'application/octet-stream' };

export function exportRows(viewer: Viewer): MenuRow[][] {
  const { engine, state, tab, fullNames } = viewer;
  const options = [...state.filters, ...tab.options];
  const saveText = async (ending: keyof typeof textTypes, answer: Promise<{ text: string }>) =>
    save(viewer, ending, new Blob([(await answer).text], { type: textTypes[ending] }));
  const copyPicture = async () => {
    await navigator.clipboard.write([new ClipboardItem({ 'image/png': drawPicture(viewer) })]);
    announce('Copied the picture');
  };
  const noClipboard = isSecureContext ? undefined : 'Browsers allow this only on localhost, over HTTPS and from disk';
  const saveComparison = (ending: 'svg' | 'md') => () =>
    saveText(ending, engine.ask('diffExport', { ...selectionOf({ ...viewer, options }), svg: ending === 'svg' }));
  const comparison = [
    { label: 'Comparison as SVG', run: saveComparison('svg') },
    { label: 'Comparison as Markdown', run: saveComparison('md') },
  ];
  return [
    ...(viewer.overview.isComparison ? [comparison] : []),
    [
      { label: 'Flame Graph as PNG', run: async () => save(viewer, 'png', await drawPicture(viewer)) },
      { label: 'Copy PNG to Clipboard', run: copyPicture, unavailable: noClipboard },
      {
        label: 'Flame Graph as SVG',
        run: () => saveText('svg', engine.ask('svg', { options, fullNames, icicle: isIcicle(viewer) })),
      },
    ],
    [
      { label: 'Folded Stacks', run: () => saveText('folded', engine.ask('folded', { options })) },
      { label: 'Whole Profile (.sear)', run: async () => save(viewer, 'sear', await engine.call('file')) },
    ],
  ];
}
