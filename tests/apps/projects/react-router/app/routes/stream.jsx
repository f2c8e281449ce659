import { Suspense } from 'react';
import { Await } from 'react-router';

export const loader = () => ({ late: new Promise((resolve) => setTimeout(resolve, 1000, 'Last part')) });

export default function Stream({ loaderData }) {
  return <main><Suspense fallback="First part"><Await resolve={loaderData.late}>{String}</Await></Suspense></main>;
}
