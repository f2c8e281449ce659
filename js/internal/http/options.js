// The options for reading messages, which servers and clients share.

const { invalidArgValue, unsupported } = require('internal/errors/codes');
const { validateBoolean, validateInteger } = require('internal/errors/validators');

/** @param {Record<string, unknown>} options */
function checkParserOptions({ maxHeaderSize, insecureHTTPParser, joinDuplicateHeaders, httpValidation = 'strict' }) {
  if (maxHeaderSize !== undefined) validateInteger(maxHeaderSize, 'maxHeaderSize', 0);
  if (joinDuplicateHeaders !== undefined) validateBoolean(joinDuplicateHeaders, 'options.joinDuplicateHeaders');
  if (insecureHTTPParser !== undefined) validateBoolean(insecureHTTPParser, 'options.insecureHTTPParser');
  if (insecureHTTPParser) throw unsupported('The option insecureHTTPParser');
  if (httpValidation === 'relaxed' || httpValidation === 'insecure') {
    throw unsupported(`The option httpValidation: '${httpValidation}'`);
  }
  if (httpValidation !== 'strict') {
    throw invalidArgValue('options.httpValidation', httpValidation, "must be one of: 'strict', 'relaxed', 'insecure'");
  }
}

module.exports = { checkParserOptions };
