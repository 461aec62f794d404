import { useState } from 'preact/hooks';
import type { User } from '../../schemas/session.ts';
import { Button } from '../components/button.tsx';
import { Notice } from '../components/notice.tsx';
import { Segments } from '../components/segments.tsx';
import { request } from '../data/api.ts';
import { useTask } from '../data/use-task.ts';

export function SignIn({ error, onSignedIn }: { error?: Error; onSignedIn(user: User): void }) {
  const [way, setWay] = useState('token');
  const task = useTask();
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const credentials = Object.fromEntries(new FormData(event.target as HTMLFormElement));
    task.run(async () => onSignedIn(await request('POST', '/session', credentials)));
  };
  return (
    <main class="sign-in">
      <form class="card stack" onSubmit={submit}>
        <img src="/logo.svg" alt="" width={40} height={40} />
        <h1>Sign in to qrelay</h1>
        <Segments
          label="Sign in with"
          value={way}
          onChange={setWay}
          options={[
            ['token', 'Token'],
            ['password', 'Password'],
          ]}
        />
        {way === 'token' ? (
          <label class="field" key="token">
            <span>Access token</span>
            <input name="token" type="password" required autocomplete="off" />
            <small>If none is configured, qrelay printed one when it started.</small>
          </label>
        ) : (
          <>
            <label class="field">
              <span>Name</span>
              <input name="user" required autocomplete="username" />
            </label>
            <label class="field">
              <span>Password</span>
              <input name="password" type="password" required autocomplete="current-password" />
            </label>
          </>
        )}
        <Notice tone="bad" text={(task.error ?? error)?.message} />
        <Button kind="primary" busy={task.busy}>
          Sign in
        </Button>
      </form>
    </main>
  );
}
