// The npm libraries that the build embeds, as js/vendor.json lists them.

declare module 'vendor/*';
