//! The nginx configuration that we ship, before three instances.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::Arc;

use tempfile::TempDir;

use crate::common;
use crate::harness::{Client, HELLO, Reply, Server, eventually, handler, send_signal, under_load};
use crate::websocket_client::{Socket, room};

pub struct Nginx {
    child: Child,
    pub port: u16,
    _prefix: TempDir,
}

impl Nginx {
    /// With the file's examples of `hosts` and of the API in force, the latter without TLS, and with a location that no client may ask for.
    pub fn start(instances: &[Server; 3]) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (site, api) =
            include_str!("../../deploy/nginx.conf").split_once("# upstream isoproc_admin").unwrap();
        let api = api
            .replace("\n#", "\n")
            .replace("443 ssl", &format!("127.0.0.1:{port}"))
            .replace(" ssl_", " # ssl_");
        let mut site = format!("{site}upstream isoproc_admin{api}")
            .replace("listen 80 ", &format!("listen 127.0.0.1:{port} "))
            .replace("# shop.example", "shop.example")
            .replace("# *.shop.example", "*.shop.example")
            .replace("location / {", "location /internal { internal; return 200 secret; } location / {");
        for (number, instance) in (1..).zip(instances) {
            site = site.replace(&format!("10.0.0.{number}:8080"), &format!("127.0.0.1:{}", instance.port));
            site = site.replace(&format!("10.0.0.{number}:9090"), &format!("127.0.0.1:{}", instance.admin));
        }
        assert!(!site.contains("server 10.0.0."));
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let main = format!("daemon off; pid pid; events {{}} http {{ access_log off; {temporary} {site} }}");
        let prefix = common::write_files(&[("nginx.conf", &main)]);
        let mut command = Command::new("nginx");
        command.env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin").args([
            "-e",
            "error.log",
            "-c",
            "nginx.conf",
            "-p",
        ]);
        let child = command.arg(prefix.path()).spawn().expect("nginx is not installed: see scripts/need");
        let nginx = Self { child, port, _prefix: prefix };
        eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        nginx
    }

    /// `head` lacks its last line ends.
    fn ask(&self, head: &str) -> Reply {
        Client::to(self.port).send(format!("{head}\r\n\r\n")).reply()
    }
}

/// Three instances that trust nginx, with the one tenant `shop`.
fn shop_behind_nginx(body: &str) -> (Nginx, [Server; 3]) {
    let directory = Arc::new(common::write_files(&[
        (
            "isoproc.toml",
            "[server]\ndomains = ['localhost', 'one.example', 'two.example']\ntrusted_proxies = ['127.0.0.1']",
        ),
        ("shop.toml", "hosts = ['shop.example', '*.shop.example']"),
        ("shop/index.mjs", &handler(body)),
    ]));
    let instances = [(); 3].map(|()| Server::start_in(directory.clone(), &[]));
    (Nginx::start(&instances), instances)
}

impl Drop for Nginx {
    fn drop(&mut self) {
        send_signal(self.child.id().into(), libc::SIGTERM);
        self.child.wait().unwrap();
    }
}

#[test]
fn a_rolling_restart_behind_nginx_fails_no_request() {
    let names: Vec<_> = (0..40).map(|n| format!("t{n}")).collect();
    let directory = Arc::new(common::write_files(&[]));
    let mut instances = [(); 3].map(|()| Server::start_in(directory.clone(), &[]));
    names.iter().for_each(|name| instances[0].write(&format!("{name}/index.mjs"), HELLO));
    let names: Vec<_> = names.iter().map(String::as_str).collect();

    let nginx = Nginx::start(&instances);
    let port = nginx.port;

    // Each tenant stays with one instance.
    names.repeat(2).iter().for_each(|name| assert_eq!(Client::to(port).get(name, "/").body, "hello"));
    let loaded = instances.each_ref().map(|instance| instance.stats()["tenants"].as_object().unwrap().len());
    assert!(loaded.iter().sum::<usize>() == names.len() && !loaded.contains(&0), "{loaded:?}");

    under_load(port, &names, || {
        for instance in &mut instances {
            instance.signal(libc::SIGTERM);
            assert_eq!(instance.await_exit(), Some(0));
            assert!(names.iter().all(|name| {
                let request =
                    format!("POST / HTTP/1.1\r\nhost: {name}.localhost\r\ncontent-length: 1\r\n\r\nx");
                Client::to(port).send(request).reply().status == 200
            }));
            *instance = Server::start_in(directory.clone(), &["--listen", &instance.port.to_string()]);
            eventually(|| !instance.access_log().is_empty());
        }
    });
}

#[test]
fn all_of_a_tenants_hosts_lead_to_one_instance() {
    let (nginx, instances) = shop_behind_nginx("return new Response(request.headers.get('host'));");
    let hosts = "shop.localhost shop.localhost:81 SHOP.localhost shop.localhost. shop.example www.shop.example \
                 a.shop.example b.shop.example shop.one.example shop.two.example";
    for host in hosts.split(' ') {
        let reply = nginx.ask(&format!("GET / HTTP/1.1\r\nhost: {host}"));
        assert_eq!(reply.body, host.to_lowercase().trim_end_matches('.'));
    }
    let reply = nginx.ask("GET http://shop.localhost/ HTTP/1.1\r\nhost: other.localhost");
    assert_eq!(reply.body, "shop.localhost");
    assert_eq!(
        instances.iter().filter(|instance| instance.stats()["tenants"]["shop"].is_object()).count(),
        1
    );
}

#[test]
fn websockets_pass_through_nginx_and_move_when_their_instance_stops() {
    let (nginx, instances) = shop_behind_nginx("");
    instances[0].write("shop/index.mjs", room("socket.send(data)"));
    let mut socket = Socket::open(nginx.port, "shop", "/");
    socket.assert_echoes();
    instances.iter().find(|instance| instance.stats()["websockets"] == 1).unwrap().signal(libc::SIGTERM);
    assert_eq!(socket.close_code(), 1001);
    eventually(|| {
        let mut socket = Socket::open(nginx.port, "shop", "/");
        socket.send("again").next().is_text()
    });
}

#[test]
fn a_tenant_gives_nginx_no_orders() {
    let (nginx, _instances) = shop_behind_nginx(
        "return new Response('own', { headers: { 'x-accel-redirect': '/internal', 'x-accel-charset': 'koi8-r',
           'x-accel-limit-rate': '1', 'x-accel-buffering': 'yes', location: 'http://isoproc/there' } });",
    );
    let reply = Client::to(nginx.port).get("shop", "/");
    assert_eq!((&*reply.body, reply.header("location")), ("own", "http://isoproc/there"));
    assert!(reply.headers.iter().all(|(name, _)| !name.starts_with("x-accel-")), "{reply:?}");
}

#[test]
fn the_largest_heads_pass_both_ways() {
    let (nginx, _instances) = shop_behind_nginx(
        "const count = Number(request.headers.get('my_count.v1')), value = 'x'.repeat(65_400 / count - 12);
         const headers = Array.from({ length: count }, () => ['set-cookie', value]);
         return new Response(`${path.length} ${request.headers.get('cookie').length}`, { headers });",
    );
    for (count, path, cookie) in [(1, 1, 32_000), (1000, 32_000, 1)] {
        let [path_text, cookie_text] = [path - 1, cookie].map(|length| "x".repeat(length));
        let reply = nginx.ask(&format!(
            "GET /{path_text} HTTP/1.1\r\nhost: shop.localhost\r\nmy_count.v1: {count}\r\ncookie: {cookie_text}"
        ));
        assert_eq!((reply.status, reply.body), (200, format!("{path} {cookie}")));
        assert_eq!(reply.headers.iter().filter(|(name, _)| name == "set-cookie").count(), count);
    }
}

#[test]
fn a_client_cannot_speak_for_nginx() {
    let (nginx, _instances) = shop_behind_nginx("return Response.json(Object.fromEntries(request.headers));");
    let names = "for proto host port prefix server scheme ssl protocol uri user email client-cert";
    let forged: String =
        names.split(' ').map(|name| format!("\r\nx-forwarded-{name}: 203.0.113.9")).collect();
    let reply = nginx.ask(&format!("GET / HTTP/1.1\r\nhost: shop.localhost:81{forged}"));
    assert!(!reply.body.contains("203.0.113.9"), "{reply:?}");
    let seen = reply.json();
    assert_eq!(
        ["cf-connecting-ip", "x-forwarded-host", "x-forwarded-proto"]
            .map(|name| seen[name].as_str().unwrap()),
        ["127.0.0.1", "shop.localhost:81", "http"]
    );
}

#[test]
fn only_the_api_of_the_admin_listener_is_passed_on() {
    let (nginx, _instances) = shop_behind_nginx("");
    let ask = |path: &str| nginx.ask(&format!("GET {path} HTTP/1.1\r\nHost: api.example"));
    let refused = ask("/client/v4/accounts/any/workers/scripts");
    assert!(refused.body.contains(r#""success":false"#), "{}", refused.body);
    for path in ["/metrics", "/client/v4/../../metrics"] {
        assert_eq!(ask(path).status, 404, "{path}");
    }
}
