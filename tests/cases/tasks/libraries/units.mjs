import { configure } from './deps.mjs';

configure('km');
