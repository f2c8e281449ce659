export const load = () => ({ late: new Promise((resolve) => setTimeout(resolve, 1000, 'Last part')) });
