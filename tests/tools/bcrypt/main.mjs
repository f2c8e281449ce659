import bcrypt from 'bcrypt';

const hashed = await bcrypt.hash('secret', '$2b$06$abcdefghijklmnopqrstuu');
console.log(hashed, await bcrypt.compare('secret', hashed), bcrypt.compareSync('other', hashed));
