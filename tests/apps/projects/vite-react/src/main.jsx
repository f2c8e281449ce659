import { lazy, useState } from 'react';
import { createRoot } from 'react-dom/client';

const About = lazy(() => import('./about.jsx'));

function Home() {
  const [count, setCount] = useState(0);
  return (
    <main>
      <button onClick={() => setCount(count + 1)}>Count {count}</button>
      <a href="/about">About</a>
    </main>
  );
}

createRoot(document.getElementById('root')).render(location.pathname === '/about' ? <About /> : <Home />);
