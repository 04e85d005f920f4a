import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { change, useApi, type Token } from './api';
import { Ago, Answer, Confirmed, Copyable, Field, Form, Listing, NameCell, NewButton } from './parts';

const roles = {
  read: 'Sees everything but tokens',
  upload: 'Only uploads',
  admin: 'Does everything',
  agent: 'Records its own schedules',
};

/** Makes a token, and shows it this once. */
export function NewToken({ isAgent, children }: { isAgent?: boolean; children?: ComponentChildren }) {
  const [made, setMade] = useState('');
  const make = (value: (name: string) => string) =>
    change<{ token: string }>('POST', '/tokens', { name: value('name'), role: isAgent ? 'agent' : value('role') }).then(
      ({ token }) => setMade(token),
    );
  if (made)
    return (
      <div class="form">
        <p>Copy the token now. The server keeps only its hash, and cannot show it again.</p>
        <Copyable text={made} what="the token" />
        {children}
      </div>
    );
  return (
    <Form action="Create" onSubmit={make}>
      <Field label="Name">
        <input name="name" required maxLength={128} autocomplete="off" />
      </Field>
      {!isAgent && (
        <Field label="Role">
          <select name="role">
            {Object.entries(roles)
              .filter(([role]) => role !== 'agent')
              .map(([role, meaning]) => (
                <option value={role}>
                  {role}: {meaning.toLowerCase()}
                </option>
              ))}
          </select>
        </Field>
      )}
    </Form>
  );
}

export function Revoke({ token: { name, revoked_ms } }: { token: Token }) {
  if (revoked_ms) return null;
  return (
    <Confirmed
      action="Revoke"
      subject={name}
      consequence="The token and its sessions stop working at once. Its profiles stay."
      run={() => change('DELETE', `/tokens/${encodeURIComponent(name)}`)}
    />
  );
}

export function TokensPage() {
  return (
    <>
      <div class="toolbar">
        <p class="quiet spacer">
          Clients send a token as <code>SEAR_TOKEN</code>, and people sign in with one.
        </p>
        <NewButton title="New token">{() => <NewToken />}</NewButton>
      </div>
      <Answer of={useApi<{ tokens: Token[] }>('/tokens')}>
        {({ tokens }) => (
          <Listing titles={['Name', 'Role', 'Created', 'State', '']}>
            {tokens.map(token => (
              <tr key={`${token.name} ${token.created_ms}`} class={token.revoked_ms ? 'quiet' : ''}>
                <NameCell name={token.name} />
                <td>
                  {token.role} <small>{roles[token.role]}</small>
                </td>
                <td>
                  <Ago time={token.created_ms} />
                </td>
                <td class="rest">
                  {token.revoked_ms ? (
                    <>
                      Revoked <Ago time={token.revoked_ms} />
                    </>
                  ) : (
                    'In use'
                  )}
                </td>
                <td class="actions">
                  <Revoke {...{ token }} />
                </td>
              </tr>
            ))}
          </Listing>
        )}
      </Answer>
    </>
  );
}
