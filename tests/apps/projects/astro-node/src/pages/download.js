export const GET = () => new Response(Buffer.alloc(10_000_000, '0123456789'));
