import { sessions } from '../session.server';

export const loader = async ({ request }) => (await sessions.getSession(request.headers.get('cookie'))).data;

export default function Welcome({ loaderData }) {
  return <h1>Welcome {loaderData.name}</h1>;
}
