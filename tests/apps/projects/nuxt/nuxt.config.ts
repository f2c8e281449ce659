export default defineNuxtConfig({
  compatibilityDate: '2026-06-01',
  nitro: { preset: 'node-server' },
  app: { head: { link: [{ rel: 'icon', href: 'data:,' }] } },
});
