//! One HTTP connection: opening it, and polling it on behalf of whoever waits for its data.

use std::future::poll_fn;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_lite::future::Boxed;
use futures_lite::{AsyncWrite, FutureExt};
use hyper::body::Incoming;
use hyper::client::conn::{TrySendError, http1};
use hyper::{Request, Response};

use super::rt::{FillBuffer, HyperIo};
use super::{HttpError, Upload};
use crate::net::{IpFamily, NetAccess, QuotaToken, TcpStream, dial, lookup, tls};
use crate::permissions::Denied;
use crate::sched;

/// The most that a response's head may hold.
pub const MAX_HEAD_BYTES: usize = 64 << 10;
pub const MAX_HEADERS: usize = 256;

/// How long one address has to itself before the next is tried as well: RFC 8305's advice.
const HEAD_START: Duration = Duration::from_millis(250);
/// How much longer an attempt may take if the program has no spare socket, so that trying the next address means
/// abandoning this attempt.
const EXTRA_ATTEMPT_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq)]
pub struct HttpOrigin {
    pub secure: bool,
    /// A name, or an address without brackets.
    pub host: String,
    pub port: u16,
}

pub struct Connection {
    pub origin: HttpOrigin,
    tcp: TcpStream,
    sender: http1::SendRequest<Upload>,
    /// hyper's future that reads and writes the socket. `None` once it has ended.
    driver: Option<Driver>,
}

type Driver = Boxed<hyper::Result<()>>;

/// The quota tokens that a new connection waits for before its connect timeout starts.
pub struct Admission {
    /// Counts the resolver's socket first, and then the connection's.
    socket: QuotaToken,
    lookup: QuotaToken,
}

impl Admission {
    pub async fn new(socket: QuotaToken, origin: &HttpOrigin, access: &NetAccess) -> io::Result<Self> {
        let is_name = origin.host.parse::<IpAddr>().is_err();
        let lookup = if is_name { access.admit_lookup(&origin.host).await? } else { None };
        Ok(Self { socket, lookup })
    }
}

impl Connection {
    pub async fn open(
        origin: &HttpOrigin,
        tls: Option<&tls::TlsClient>,
        access: &NetAccess,
        admission: Admission,
    ) -> Result<Self, HttpError> {
        let token = admission.socket.clone();
        let tcp = dial_any(&resolve(&origin.host, admission).await?, origin.port, access, token).await?;
        tcp.socket().set_nodelay(true)?;
        let (sender, driver) = match tls {
            Some(tls) => handshake(tls.connect(&origin.host, tcp.clone()).await?).await?,
            None => handshake(tcp.clone()).await?,
        };
        Ok(Self { origin: origin.clone(), tcp, sender, driver: Some(driver) })
    }

    pub async fn send(
        &mut self,
        request: Request<Upload>,
    ) -> Result<Response<Incoming>, TrySendError<Request<Upload>>> {
        let response = self.sender.try_send_request(request);
        self.drive(response).await
    }

    /// Moves bytes both ways until `future`, which waits for some of them, is ready.
    pub async fn drive<T>(&mut self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        poll_fn(|cx| {
            self.poll_driver(cx);
            future.as_mut().poll(cx)
        })
        .await
    }

    /// Whether both messages of the last exchange are complete, and neither side asked to close.
    pub fn is_reusable(&mut self) -> bool {
        self.poll_driver(&mut Context::from_waker(Waker::noop()));
        self.sender.is_ready()
    }

    /// Whether the server has neither closed this idle connection nor sent unrequested data.
    pub fn is_quiet(&self) -> bool {
        // Ask the kernel, since the netpoller may not have seen the event yet.
        self.tcp.socket().peek(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    /// Closes the connection, and keeps its place in the count of sockets for another.
    pub fn into_token(self) -> QuotaToken {
        self.tcp.token()
    }

    fn poll_driver(&mut self, cx: &mut Context) {
        // hyper also gives its error to the response or the body, at the latest when it is dropped.
        self.driver.take_if(|driver| driver.poll(cx).is_ready());
    }
}

async fn handshake(
    stream: impl FillBuffer + AsyncWrite + Send + 'static,
) -> hyper::Result<(http1::SendRequest<Upload>, Driver)> {
    let mut builder = http1::Builder::new();
    builder.max_header_size(MAX_HEAD_BYTES).max_headers(MAX_HEADERS).max_buf_size(2 * MAX_HEAD_BYTES);
    let (sender, driver) = builder.handshake(HyperIo(stream)).await?;
    Ok((sender, Box::pin(driver)))
}

async fn resolve(host: &str, admission: Admission) -> Result<Vec<IpAddr>, HttpError> {
    if let Ok(address) = host.parse() {
        return Ok(vec![address]);
    }
    let host = host.to_owned();
    let looking_up = async move {
        let _tokens = (admission.socket, admission.lookup);
        lookup(&host, IpFamily::Any, 0)
    };
    Ok(sched::spawn("lookup", looking_up).await?)
}

/// Dials the addresses with staggered starts and returns the first connection to be made, so that a network with
/// broken IPv6 costs only a moment.
async fn dial_any(
    addresses: &[IpAddr],
    port: u16,
    access: &NetAccess,
    token: QuotaToken,
) -> Result<TcpStream, HttpError> {
    let mut untried = addresses.iter().map(|&address| SocketAddr::new(address, port));
    let mut attempts = Vec::<(SocketAddr, Boxed<_>)>::new();
    let mut failure = None;
    let mut next = sched::sleep_until(0);
    let mut is_in_extra_time = false;
    poll_fn(|cx| {
        loop {
            let mut connected = None;
            attempts.retain_mut(|(address, attempt)| {
                match attempt.poll(cx) {
                    Poll::Ready(Ok(stream)) => connected = Some(stream),
                    // Keep the earlier error: why a permitted address failed says more than that another is denied.
                    Poll::Ready(Err(source)) if failure.is_some() && Denied::of(&source).is_some() => {}
                    Poll::Ready(Err(source)) => {
                        failure = Some(HttpError::Connect { address: *address, source })
                    }
                    Poll::Pending => return true,
                }
                false
            });
            if let Some(stream) = connected {
                return Poll::Ready(Ok(stream));
            }
            if !attempts.is_empty() && next.poll(cx).is_pending() {
                return Poll::Pending;
            }
            if untried.len() == 0 && !attempts.is_empty() {
                return Poll::Pending;
            }
            let available = if attempts.is_empty() { Ok(token.clone()) } else { access.spare_socket() };
            let token = match available {
                Ok(token) => token,
                Err(_) if is_in_extra_time => {
                    attempts.clear();
                    token.clone()
                }
                Err(_) => {
                    is_in_extra_time = true;
                    next = sched::sleep(EXTRA_ATTEMPT_TIME);
                    continue;
                }
            };
            let Some(address) = untried.next() else {
                return Poll::Ready(Err(failure.take().expect("a lookup finds an address or fails")));
            };
            attempts.push((address, Box::pin(dial(address, access.clone(), token))));
            is_in_extra_time = false;
            next = sched::sleep(HEAD_START);
        }
    })
    .await
}
