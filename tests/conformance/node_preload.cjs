// Loaded before each of Node's tests. Node's harness skips every test of crypto, TLS and HTTPS unless
// `process.versions` names an OpenSSL, and isoproc has those modules without one.

Object.defineProperty(process.versions, 'openssl', { value: '3.5.0', enumerable: true });
