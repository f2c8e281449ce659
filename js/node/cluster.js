// node:cluster.

const { role } = require('internal/cluster/worker');

module.exports = require(role.isMember ? 'internal/cluster/member' : 'internal/cluster/primary').cluster;
