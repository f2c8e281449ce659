export const GET = (request) => Response.json({ url: request.url });
