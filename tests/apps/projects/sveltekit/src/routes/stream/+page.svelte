<script>let { data } = $props();</script>

{#await data.late}First part{:then text}{text}{/await}
