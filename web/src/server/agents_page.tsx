import { formatCount } from '../widgets/format';
import { isAdmin, useApi, type Agent, type Host } from './api';
import { Ago, Answer, Copyable, Listing, NameCell, NewButton, Trouble } from './parts';
import { Link, link } from './place';
import { NewToken, Revoke } from './tokens_page';

function Row({ agent, host, isFirst }: { agent: Agent; host?: Host; isFirst: boolean }) {
  const state = agent.revoked_ms ? 'Revoked' : !host ? 'Waiting' : host.online ? 'Online' : 'Away';
  return (
    <tr class={agent.revoked_ms ? 'quiet' : ''}>
      <td class="name">
        {isFirst && (
          <Link title="Its profiles" href={link('/', { agent: agent.name })}>
            <bdi>{agent.name}</bdi>
          </Link>
        )}
      </td>
      <td>
        <i class={`light ${state.toLowerCase()}`} />
        {state}
      </td>
      <NameCell name={host?.host} />
      <td>
        <Ago time={host?.seen_ms} />
      </td>
      <NameCell name={host?.version} quiet />
      <td class="number">{host && formatCount(host.spooled)}</td>
      <td class={host?.dropped ? 'number troubling' : 'number'}>{host && formatCount(host.dropped)}</td>
      <td class="errors">
        {host?.error && <Trouble>{host.error}</Trouble>}
        {agent.errors
          .filter(run => run.host === host?.host)
          .map(run => (
            <Trouble>
              <b>
                <bdi>{run.schedule}</bdi>
              </b>
              : {run.error}
            </Trouble>
          ))}
      </td>
      <td class="actions">{isAdmin && isFirst && <Revoke token={agent} />}</td>
    </tr>
  );
}

export function AgentsPage() {
  return (
    <>
      <div class="toolbar">
        <p class="quiet spacer">An agent runs beside your processes, connects out, and records on its schedules.</p>
        {isAdmin && (
          <NewButton title="New agent">
            {() => (
              <NewToken isAgent>
                <p>Put it in a file on the agent's machine, and run:</p>
                <Copyable
                  text={`sear agent run --server ${location.origin} --token-file agent.token`}
                  what="the command"
                />
              </NewToken>
            )}
          </NewButton>
        )}
      </div>
      <Answer of={useApi<{ agents: Agent[] }>('/agents', true)}>
        {({ agents }) => (
          <Listing
            titles={['Agent', 'State', 'Host', 'Last seen', 'Version', '#Spooled', '#Dropped', 'Errors', '']}
            empty={{
              message: 'No agents yet',
              advice: '`sear agent new NAME` makes one, and `sear agent run` starts it.',
            }}
          >
            {agents.flatMap(agent =>
              (agent.hosts.length ? agent.hosts : [undefined]).map((host, index) => (
                <Row key={`${index} ${agent.name}`} {...{ agent, host }} isFirst={!index} />
              )),
            )}
          </Listing>
        )}
      </Answer>
    </>
  );
}
