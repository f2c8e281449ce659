Deno.serve((request: Request) => {
  const who = new URL(request.url).searchParams.get('who');
  return new Response(`Hello ${who}${Deno.env.get('NOTHING') ?? ''}`);
});
