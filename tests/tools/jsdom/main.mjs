import { JSDOM } from 'jsdom';

const html = `<button onclick="this.textContent = 'clicked'">idle</button>
<script>
  var doubled = [1, 2].map((number) => number * 2);
  document.title = typeof process;
</script>`;
const { window } = new JSDOM(html, { runScripts: 'dangerously' });
window.document.querySelector('button').click();
console.log(window.document.querySelector('button').textContent, window.document.title, `${window.doubled}`);
console.log(window.eval('this === window && doubled instanceof Array'), window.doubled instanceof Array);
console.log(await window.eval('new Promise((resolve) => setTimeout(resolve, 0, "later"))'));
window.close();
