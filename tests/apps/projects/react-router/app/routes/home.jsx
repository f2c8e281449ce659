import { env } from 'cloudflare:workers';
import { useState } from 'react';
import { Form, Link, redirect } from 'react-router';
import { sessions } from '../session.server';

export const loader = ({ request }) => `${env.GREETING} ${new URL(request.url).searchParams.get('who') ?? 'world'}`;

export async function action({ request }) {
  const session = await sessions.getSession();
  session.set('name', (await request.formData()).get('name'));
  const headers = [['set-cookie', await sessions.commitSession(session)], ['set-cookie', 'theme=dark; Path=/']];
  return redirect('/welcome', { status: 303, headers });
}

export default function Home({ loaderData }) {
  const [count, setCount] = useState(0);
  return (
    <main>
      <h1>{loaderData}</h1>
      <button onClick={() => setCount(count + 1)}>Count {count}</button>
      <Link to="/about">About</Link>
      <Form method="post"><input name="name" /><button>Sign in</button></Form>
    </main>
  );
}
