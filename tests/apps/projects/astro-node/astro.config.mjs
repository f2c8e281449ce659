import node from '@astrojs/node';

export default {
  output: 'server',
  adapter: node({ mode: 'standalone' }),
  // Astro trusts no other Host, and would refuse the form as cross-site.
  security: { allowedDomains: [{ hostname: 'astro-node.localhost' }] },
  // With no inlining, the page's small script becomes a hashed chunk.
  vite: { build: { assetsInlineLimit: 0 } },
};
