export default defineEventHandler((event) => {
  const body = new ReadableStream({
    async start(controller) {
      controller.enqueue(new TextEncoder().encode('First part\n'));
      await new Promise((resolve) => setTimeout(resolve, 1000));
      controller.enqueue(new TextEncoder().encode('Last part\n'));
      controller.close();
    },
  });
  return sendStream(event, body);
});
