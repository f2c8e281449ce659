addEventListener('fetch', (event) => {
  event.respondWith(new Response(`Hello ${new URL(event.request.url).searchParams.get('who')}`));
});
