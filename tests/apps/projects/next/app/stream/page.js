import { Suspense } from 'react';

export const dynamic = 'force-dynamic';

async function Late() {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  return <p>Last part</p>;
}

export default function Stream() {
  return <main><Suspense fallback={<p>First part</p>}><Late /></Suspense></main>;
}
