import { cookies } from 'next/headers';
import Link from 'next/link';
import { redirect } from 'next/navigation';
import Counter from './counter';

async function signIn(form) {
  'use server';
  (await cookies()).set('name', form.get('name')).set('theme', 'dark');
  redirect('/welcome');
}

export default async function Home({ searchParams }) {
  return (
    <main>
      <h1>Hello {(await searchParams).who ?? 'world'}</h1>
      <Counter />
      <Link href="/about">About</Link>
      <form action={signIn}><input name="name" /><button>Sign in</button></form>
    </main>
  );
}
