import cloudflare from '@astrojs/cloudflare';

// With no inlining, the page's small script becomes a hashed chunk.
export default { output: 'server', adapter: cloudflare(), vite: { build: { assetsInlineLimit: 0 } } };
