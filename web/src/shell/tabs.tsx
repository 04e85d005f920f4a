/** The tabs that transforms open, and the active one's switches. */
import { has, isTransform, transformTitles } from '../state/options';
import type { Tab } from '../state/state';
import { useViewer } from '../state/viewer';
import { Button } from '../widgets/controls';

function TabTitle({ tab }: { tab: Tab }) {
  const [option, pattern] = tab.options.filter(isTransform).at(-1) ?? [];
  if (!option || !pattern) return <>Whole profile</>;
  return (
    <>
      <small>{transformTitles[option]?.replace(' on', '')}</small>{' '}
      <bdi class="clip">{pattern.startsWith('/') ? pattern : pattern.split(';').at(-1)}</bdi>
    </>
  );
}

/** Each is on while its option is absent. */
const switches = [
  { label: 'Inlined', option: 'no-inline', hint: 'Show inlined calls as frames' },
  { label: 'Libraries', option: 'hide-library', hint: 'Show library code; when off, its cost goes to its caller' },
  { label: 'Templates', option: 'merge-templates', hint: 'Keep template instances apart; when off, they merge' },
  { label: 'Recursion', option: 'collapse-recursion', hint: 'Show recursive calls; when off, they collapse' },
  { label: 'Thread roots', option: 'merge-threads', hint: 'Start each stack with its thread' },
];

function Switches() {
  const { store, tab, fullNames } = useViewer();
  return (
    <div class="switches" role="group" aria-label="Show">
      {switches.map(({ label, option, hint }) => {
        const on = !has(tab.options, option);
        return <Button {...{ label, hint }} pressed={on} onClick={() => store.setSwitch(option, on)} />;
      })}
      <Button
        label="Full names"
        hint="Show template arguments"
        pressed={fullNames}
        onClick={() => store.configure({ names: fullNames ? '' : 'full' })}
      />
    </div>
  );
}

export function Tabs({ withSwitches }: { withSwitches: boolean }) {
  const { store, state } = useViewer();
  return (
    <div class="tab-bar">
      <div class="tabs" role="tablist" aria-label="Tabs">
        {state.tabs.map((tab, index) => (
          <div
            class={`tab ${index === state.active ? 'active' : ''}`}
            onAuxClick={event => event.button === 1 && store.closeTab(index)}
          >
            <button
              role="tab"
              aria-selected={index === state.active}
              title={tab.options
                .filter(isTransform)
                .map(option => `--${option.join(' ')}`)
                .join('\n')}
              onClick={() => store.showTab(index)}
            >
              <TabTitle tab={tab} />
            </button>
            {index > 0 && <Button label="Close tab" icon="close" onClick={() => store.closeTab(index)} />}
          </div>
        ))}
      </div>
      {withSwitches && <Switches />}
    </div>
  );
}
