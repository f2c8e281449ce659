export { configure } from 'units';
