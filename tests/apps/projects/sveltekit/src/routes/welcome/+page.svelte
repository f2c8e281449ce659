<script>let { data } = $props();</script>

<h1>Welcome {data.name}</h1>
