<script setup>
const { data } = await useFetch('/api/greeting', { query: useRoute().query });
const count = ref(0);
</script>

<template>
  <main>
    <h1>{{ data.greeting }}</h1>
    <button @click="count++">Count {{ count }}</button>
    <NuxtLink to="/about">About</NuxtLink>
    <form method="post" action="/sign-in"><input name="name"><button>Sign in</button></form>
  </main>
</template>
