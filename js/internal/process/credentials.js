// The methods of `process` that change its user and groups.

const { coded, invalidArgType } = require('internal/errors/codes');
const { validateArray, validateInteger } = require('internal/errors/validators');
const { mainOnly } = require('internal/worker/main_only');

const binding = internalBinding('credentials');

/** @type {(id: unknown, name: string) => void} */
function validateId(id, name) {
  if (typeof id === 'number') validateInteger(id, name, 0, 2 ** 32 - 1);
  else if (typeof id !== 'string') throw invalidArgType(name, 'one of type number or string', id);
}

/** @type {(kind: 'User' | 'Group', id: number | string) => Error} */
const unknown = (kind, id) => coded(Error, 'ERR_UNKNOWN_CREDENTIAL', `${kind} identifier does not exist: ${id}`);

/** @type {(kind: 'User' | 'Group', id: number | string) => number} */
function toNumber(kind, id) {
  const number = typeof id === 'number' ? id : binding[`find${kind}`](id);
  if (number === undefined) throw unknown(kind, id);
  return number;
}

/** @type {(call: 'setuid' | 'seteuid' | 'setgid' | 'setegid', kind: 'User' | 'Group') => Function} */
const idSetter = (call, kind) => (/** @type {number | string} */ id) => {
  validateId(id, 'id');
  binding.setId(call, toNumber(kind, id));
};

/** As in Node, the effective group is always among them. */
function getgroups() {
  return [...new Set([...binding.groups(), process.getegid()])];
}

/** @param {(number | string)[]} groups */
function setgroups(groups) {
  validateArray(groups, 'groups');
  for (const [index, id] of groups.entries()) validateId(id, `groups[${index}]`);
  binding.setGroups(groups.map((id) => toNumber('Group', id)));
}

/** @type {(user: number | string, extraGroup: number | string) => void} */
function initgroups(user, extraGroup) {
  validateId(user, 'user');
  validateId(extraGroup, 'extraGroup');
  const group = toNumber('Group', extraGroup);
  const name = typeof user === 'string' ? user : binding.userName(user);
  if (name === undefined) throw unknown('User', user);
  binding.initGroups(name, group);
}

module.exports = {
  getgroups,
  ...mainOnly({
    initgroups,
    setegid: idSetter('setegid', 'Group'),
    seteuid: idSetter('seteuid', 'User'),
    setgid: idSetter('setgid', 'Group'),
    setgroups,
    setuid: idSetter('setuid', 'User'),
  }),
};
