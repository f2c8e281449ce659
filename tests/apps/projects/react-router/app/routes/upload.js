export async function action({ request }) {
  const digest = await crypto.subtle.digest('SHA-256', await request.arrayBuffer());
  return new Response(Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, '0')).join(''));
}
