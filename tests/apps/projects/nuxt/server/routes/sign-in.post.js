export default defineEventHandler(async (event) => {
  setCookie(event, 'name', (await readBody(event)).name);
  setCookie(event, 'theme', 'dark');
  return sendRedirect(event, '/welcome', 303);
});
