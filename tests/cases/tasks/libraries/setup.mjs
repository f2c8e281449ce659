import { setLevel } from 'plugin';

setLevel(7);
