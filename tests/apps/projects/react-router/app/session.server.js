import { createCookieSessionStorage } from 'react-router';

export const sessions = createCookieSessionStorage({ cookie: { name: 'name', secrets: ['not a secret'] } });
