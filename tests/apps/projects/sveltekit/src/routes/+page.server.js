import { redirect } from '@sveltejs/kit';

export const load = ({ url }) => ({ who: url.searchParams.get('who') ?? 'world' });

export const actions = {
  async default({ request, cookies }) {
    cookies.set('name', (await request.formData()).get('name'), { path: '/', secure: false });
    cookies.set('theme', 'dark', { path: '/', secure: false });
    redirect(303, '/welcome');
  },
};
