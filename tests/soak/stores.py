"""Tenants that keep data in KV while they are redeployed, and a model of what each must hold."""

import contextlib
import json
import subprocess
from pathlib import Path
from random import Random

from crew import Crew, expect
from server import Server, exchange

CODE = """
export default { async fetch(request, { KV }) {
  const [, action, key] = new URL(request.url).pathname.split('/');
  if (action === 'get') return KV.get(key, 'stream').then((value) => new Response(value, { status: value ? 200 : 404 }));
  if (action === 'put') await KV.put(key, request.body ?? '', { metadata: Number(request.headers.get('content-length')) });
  if (action === 'delete') await KV.delete(key);
  if (action === 'burst' || action === 'exit') {
    const keys = Array.from({ length: 300 }, (_, n) => `burst${n}`);
    const puts = Promise.all(keys.map((key) => KV.put(key, key, { expirationTtl: 60 })));
    if (action === 'exit') process.exit(1);
    await puts;
    const values = await KV.get(keys.slice(200));
    if ([...values].some(([key, value]) => key !== value)) throw new Error('a write is missing');
  }
  const sizes = {};
  let page = {};
  do {
    page = await KV.list({ prefix: 'key', limit: 7, cursor: page.cursor });
    for (const { name, metadata } of page.keys) sizes[name] = metadata;
  } while (!page.list_complete);
  return Response.json(sizes);
} }; // VERSION
"""
# All name one namespace, and none may see another's keys.
TENANTS = ["store0", "store1"]
EXITING = "store2"


def start(server: Server, crew: Crew, binary: Path) -> None:
    for tenant in *TENANTS, EXITING:
        server.write(f"{tenant}/wrangler.toml", "kv_namespaces = [{ binding = 'KV', id = 'same' }]")
        server.write(f"{tenant}/index.mjs", CODE)
    # The store exists from here on, for the first backup to find.
    expect((reply := server.get(EXITING, "/burst")).status == 200, reply)
    for tenant in TENANTS:
        model: dict[str, bytes] = {}
        crew.start(f"{server.name}: use {tenant}", lambda rng, t=tenant, m=model: use(server, t, m, rng), 0.02)
    crew.start(f"{server.name}: exit_while_writing", lambda _: exit_while_writing(server), 2)
    crew.start(f"{server.name}: back_up", lambda _: back_up(server, binary), 5)


def use(server: Server, tenant: str, model: dict[str, bytes], rng: Random) -> str:
    weights = {"get": 100, "put": 60, "delete": 20, "burst": 2, "redeploy": 2, "wipe": 1}
    action, key = rng.choices(list(weights), list(weights.values()))[0], f"key{rng.randrange(20)}"
    value = None
    if action == "redeploy":
        server.write(f"{tenant}/index.mjs", CODE.replace("VERSION", str(rng.random())))
    elif action == "wipe":
        reply = server.ask_admin("DELETE", f"/tenants/{tenant}/kv")
        expect(reply.status == 200 or (reply.status == 404 and not model), reply)
        model.clear()
    elif action == "put":
        value = model[key] = rng.randbytes(rng.choices([0, 100, 5000, 200_000, 2_000_000], [5, 50, 20, 5, 1])[0])
    elif action == "delete":
        model.pop(key, None)

    with contextlib.closing(server.connect()) as connection:
        reply = exchange(connection, "POST", tenant, f"/{action}/{key}", value)
    if action == "get":
        expect((reply.status, reply.body) == ((200, model[key]) if key in model else (404, b"")), reply)
    else:
        expect(reply.status == 200 and json.loads(reply.body) == {key: len(value) for key, value in model.items()}, reply)
    return f"KV: {action}"


def exit_while_writing(server: Server) -> None:
    expect((reply := server.get(EXITING, "/exit")).status == 500, reply)
    expect((reply := server.get(EXITING, "/burst")).status == 200, reply)


def back_up(server: Server, binary: Path) -> None:
    """A restore checks the whole file first."""
    backup, spare = server.root / ".backup", server.root / ".spare"
    subprocess.run([binary, "serve", server.root, "--backup", backup], check=True)
    subprocess.run([binary, "serve", server.root, "--state", spare, "--restore", backup], check=True)
