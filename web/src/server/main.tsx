/** The server's pages. src/http/server/api/routes.c lists the same paths, and decides who may see them. */
import { render, type FunctionComponent } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Button, Notice } from '../widgets/controls';
import { Icon, type IconName } from '../widgets/icon';
import { attempt, Overlays } from '../widgets/menu';
import { AgentsPage } from './agents_page';
import { pending, send, setup, type Role, type Token } from './api';
import { ComparePage } from './compare_page';
import { FunctionPage } from './function_page';
import { Field, Form } from './parts';
import { filterOf, Link, link, usePlace } from './place';
import { ProfilesPage } from './profiles_page';
import { SchedulesPage } from './schedules_page';
import { TokensPage } from './tokens_page';
import { DropTarget, UploadPage } from './upload_page';

interface Page {
  path: string;
  title: string;
  icon: IconName;
  roles: Role[];
  Content: FunctionComponent;
  isFiltered?: boolean;
}

const readers: Role[] = ['admin', 'read'];
const pages: Page[] = [
  { path: '/', title: 'Profiles', icon: 'flame', roles: readers, Content: ProfilesPage, isFiltered: true },
  { path: '/compare', title: 'Compare', icon: 'compare', roles: readers, Content: ComparePage },
  { path: '/function', title: 'Function', icon: 'trend', roles: readers, Content: FunctionPage, isFiltered: true },
  { path: '/agents', title: 'Agents', icon: 'machine', roles: readers, Content: AgentsPage },
  { path: '/schedules', title: 'Schedules', icon: 'clock', roles: readers, Content: SchedulesPage },
  { path: '/upload', title: 'Upload', icon: 'upload', roles: ['admin', 'upload'], Content: UploadPage },
  { path: '/tokens', title: 'Tokens', icon: 'lock', roles: ['admin'], Content: TokensPage },
];

/** It stands in for any page, which loads once the session is there. */
function SignIn() {
  const signIn = async (value: (name: string) => string) => {
    const { role } = await send<Token>('POST', '/signin', { token: value('token') });
    if (role === 'upload') location.assign('/upload');
    else if (location.pathname === '/signin') location.assign('/');
    else location.reload();
  };
  useEffect(() => document.querySelector('input')?.focus(), []);
  return (
    <div class="sign-in">
      <span class="logo" role="img" aria-label="sear" />
      <h1>Sign in to sear</h1>
      <Form action="Sign in" onSubmit={signIn}>
        <Field label="Token">
          <input name="token" type="password" required autocomplete="current-password" placeholder="sear_…" />
        </Field>
      </Form>
      <p class="quiet">
        The first token is in <code>admin.token</code>, in the server's data folder.
      </p>
    </div>
  );
}

function App({ session }: { session?: Token }) {
  const place = usePlace();
  const [firstUrl] = useState(place.href);
  const allowed = pages.filter(({ roles }) => roles.includes(session?.role ?? 'read'));
  const failure = place.href === firstUrl && setup.failure;
  const page = failure ? undefined : allowed.find(({ path }) => path === place.pathname);
  const signOut = () => attempt(() => send('POST', '/signout').then(() => location.assign('/signin')));
  useEffect(() => void (document.title = page ? `${page.title} · sear` : 'sear'), [page]);
  return (
    <>
      <header class="header">
        <span class="logo" role="img" aria-label="sear" />
        <h1>{page?.title ?? 'sear'}</h1>
        <span class="spacer" />
        {session && (
          <span class="quiet clip">
            {session.name}
            {session.name !== session.role && ` (${session.role})`}
          </span>
        )}
        {session && <Button label="Sign out" onClick={signOut} />}
      </header>
      <nav class="rail" aria-label="Pages">
        {allowed.map(each => {
          const href = link(each.path, each.isFiltered && each !== page ? filterOf(place) : {});
          const Anchor = session ? Link : 'a';
          return (
            <Anchor href={href} aria-current={session && each === page}>
              <Icon name={each.icon} />
              {each.title}
            </Anchor>
          );
        })}
      </nav>
      <main>{failure ? <Notice {...failure} alert /> : page && <page.Content />}</main>
      {allowed.some(({ path }) => path === '/upload') && <DropTarget />}
      <Overlays />
    </>
  );
}

const root = document.getElementById('window') as HTMLElement;
pending.watch(count => (root.ariaBusy = String(count > 0)));
render(setup.status === 401 || location.pathname === '/signin' ? <SignIn /> : <App session={setup.session} />, root);
