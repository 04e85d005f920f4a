import { useState } from 'preact/hooks';
import { change, isAdmin, useApi, type Agent, type Schedule } from './api';
import { Ago, Answer, Confirmed, Field, Form, Listing, NameCell, NewButton, Trouble } from './parts';
import { Link, link } from './place';
import { formatPeriod, parsePeriod, periodPattern } from './time';

const targets: Record<string, { title: string; example?: string }> = {
  process: { title: 'Processes by name', example: 'nginx*' },
  pid: { title: 'A process, by its id', example: '1234' },
  cgroup: { title: 'A cgroup', example: 'system.slice/nginx.service' },
  resolver: { title: "One of the agent's resolvers", example: 'its name' },
  all: { title: 'The whole machine' },
};

function NewSchedule({ close }: { close: () => void }) {
  const agents = useApi<{ agents: Agent[] }>('/agents').answer?.agents.filter(agent => !agent.revoked_ms) ?? [];
  const [kind, setKind] = useState('process');
  const example = targets[kind]?.example;
  const make = (value: (name: string) => string) =>
    change('POST', '/schedules', {
      name: value('name'),
      agent: value('agent'),
      target_kind: kind,
      target: value('target'),
      every_ms: parsePeriod(value('every')),
      for_ms: parsePeriod(value('for')),
      rate_hz: Number(value('rate')),
      waits: !!value('waits'),
    }).then(close);
  const period = { required: true, pattern: periodPattern, title: 'A number and a unit, such as 90s or 2h' };
  return (
    <Form action="Create" onSubmit={make}>
      <div class="fields">
        <Field label="Name">
          <input name="name" required maxLength={128} autocomplete="off" />
        </Field>
        <Field label="Agent">
          <select name="agent" required>
            {agents.map(({ name }) => (
              <option value={name}>{name}</option>
            ))}
          </select>
        </Field>
      </div>
      <div class="fields">
        <Field label="Record">
          <select value={kind} onChange={event => setKind(event.currentTarget.value)}>
            {Object.entries(targets).map(([value, { title }]) => (
              <option {...{ value }}>{title}</option>
            ))}
          </select>
        </Field>
        <Field label="Target">
          <input name="target" required disabled={!example} placeholder={example} autocomplete="off" />
        </Field>
      </div>
      <div class="fields">
        <Field label="Every">
          <input name="every" defaultValue="30m" {...period} />
        </Field>
        <Field label="For">
          <input name="for" defaultValue="60s" {...period} />
        </Field>
        <Field label="Samples a second">
          <input name="rate" type="number" defaultValue="99" min={1} max={10000} required />
        </Field>
      </div>
      <label class="check">
        <input type="checkbox" name="waits" />
        Record time off the CPU too
      </label>
    </Form>
  );
}

function Row({ schedule }: { schedule: Schedule }) {
  const { name, agent, target_kind, target, runs } = schedule;
  return (
    <tr>
      <td class="name">
        <Link title="Its profiles" href={link('/', { schedule: name })}>
          <bdi>{name}</bdi>
        </Link>
      </td>
      <NameCell name={agent} />
      <td class="name" title={target}>
        <span class="quiet">{target_kind}</span> <bdi>{target}</bdi>
      </td>
      <td class="number">{formatPeriod(schedule.every_ms)}</td>
      <td class="number">{formatPeriod(schedule.for_ms)}</td>
      <td class="number">
        {schedule.rate_hz} Hz{schedule.waits && ', waits'}
      </td>
      <td>
        <Ago time={runs[0]?.time_ms} />
      </td>
      <td class="errors">
        {runs.map(
          run =>
            run.error && (
              <Trouble>
                {runs.length > 1 && (
                  <b>
                    <bdi>{run.host}</bdi>:{' '}
                  </b>
                )}
                {run.error}
              </Trouble>
            ),
        )}
      </td>
      <td class="actions">
        {isAdmin && (
          <Confirmed
            action="Delete"
            subject={name}
            consequence="Its agent stops recording it. Its profiles stay."
            run={() => change('DELETE', `/schedules/${encodeURIComponent(name)}`)}
          />
        )}
      </td>
    </tr>
  );
}

export function SchedulesPage() {
  return (
    <>
      <div class="toolbar">
        <p class="quiet spacer">Each profile of a schedule is compared with the one before it.</p>
        {isAdmin && <NewButton title="New schedule">{close => <NewSchedule {...{ close }} />}</NewButton>}
      </div>
      <Answer of={useApi<{ schedules: Schedule[] }>('/schedules', true)}>
        {({ schedules }) => (
          <Listing
            titles={['Schedule', 'Agent', 'Target', '#Every', '#For', '#Rate', 'Last run', 'Errors', '']}
            empty={{
              message: 'No schedules yet',
              advice: '`sear schedule new NAME --agent AGENT --pid PID --every 30m --for 60s`',
            }}
          >
            {schedules.map(schedule => (
              <Row key={schedule.name} {...{ schedule }} />
            ))}
          </Listing>
        )}
      </Answer>
    </>
  );
}
