import { Links, Meta, Outlet, Scripts } from 'react-router';

export function Layout({ children }) {
  return (
    <html lang="en">
      <head><meta charSet="utf-8" /><link rel="icon" href="data:," /><Meta /><Links /></head>
      <body>{children}<Scripts /></body>
    </html>
  );
}

export function ErrorBoundary({ error }) {
  return <h1>Error {error.status}</h1>;
}

export default function App() {
  return <Outlet />;
}
