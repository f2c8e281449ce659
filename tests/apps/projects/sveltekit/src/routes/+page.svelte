<script>
  import { enhance } from '$app/forms';

  let { data } = $props();
  let count = $state(0);
</script>

<h1>Hello {data.who}</h1>
<button onclick={() => count++}>Count {count}</button>
<a href="/about">About</a>
<form method="post" use:enhance><input name="name"><button>Sign in</button></form>

<style>h1 { color: red }</style>
