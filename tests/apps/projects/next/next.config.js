module.exports = { output: 'standalone', experimental: { cpus: 1 } };
