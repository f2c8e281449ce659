import { cookies } from 'next/headers';

export default async function Welcome() {
  return <h1>Welcome {(await cookies()).get('name')?.value}</h1>;
}
