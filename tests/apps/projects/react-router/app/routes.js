import { index, route } from '@react-router/dev/routes';

export default [
  index('routes/home.jsx'),
  route('about', 'routes/about.jsx'),
  route('welcome', 'routes/welcome.jsx'),
  route('stream', 'routes/stream.jsx'),
  route('upload', 'routes/upload.js'),
];
